# A plain filter, which remembers nothing: JSON Lines, CSV or MessagePack in, and the same out.
#
#   weir check --config pipe.yaml scored.jsonl
#   weir --config pipe.yaml < scored.jsonl > decided.jsonl
#
# An event: {"score":0.71,"amount":42.9}

# A false alarm costs 5. A miss costs the amount, or 50 where the event has none.
cost-fp: 5
cost-fn: amount ?? 50

# If the model was trained with its positives weighted 20 times, its scores are too high:
# class-weight: 20

# Adds the probability, the threshold and both expected costs to each decision.
explain: true
