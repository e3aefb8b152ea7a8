cost-fp: 5
cost-fn: amount * rate[currency]
tables:
  rate: {EUR: 1, JPY: 0.006}
