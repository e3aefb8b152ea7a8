# Screens card payments on Kafka, and learns from the chargebacks that come weeks later.
#
#   weir check --config card-screening.yaml
#   weir --config card-screening.yaml
#
# A payment:    {"id":"p41","ts":1767225600,"score":0.03,"amount":42.9,"currency":"EUR","country":"FR"}
# A chargeback: {"id":"p41","ts":1769040000}

brokers: [localhost:9092]
# To scale out, start another weir with the same group. Together they keep one policy.
group: card-screening
# For TLS and SASL, name a file of librdkafka's properties that only weir's user can read.
# kafka-config: /etc/weir/card-screening.kafka

sources: [kafka:scored-payments]
output: kafka:payment-decisions
# A payment that cannot be scored goes through, and carries its cause in weir_error.
on-error: pass

# All costs are in euros. A blocked payment costs a call to the customer, whether or not it was a
# fraud. A fraud that passes costs its amount and the fee for the dispute.
cost-fp: 5
cost-tp: 5
cost-fn: amount * rate[currency] + 15
tables:
  rate: {EUR: 1, GBP: 1.17, USD: 0.92}

# Each record of this topic is a fraud, so it needs no label of its own.
labels: kafka:chargebacks
labels-value: fraud
# Half of the disputes come within 20 days, and nearly all within 90. After that, a payment that
# passed was fine. One that was blocked can never be disputed, so it stays unknown.
label-delay: 20d
horizon: 90d
unlabelled: passed-negative

retune: 1h
segment: country
window: [1h, 1d, 30d, 180d]

# What the rule that weir replaced would have cost on the same payments.
shadow:
  old-rule: --threshold 0.5

state: /var/lib/weir/card-screening
listen: 9464
