# Picks the cases that a team has time to review, and learns from its verdicts.
#
#   weir check --config review-queue.yaml < cases.jsonl
#   score-cases | weir --config review-queue.yaml | open-tickets
#
# A case:    {"case":7,"ts":1767225600,"score":0.62,"exposure":1800}
# A verdict, later in the same stream: {"case":7,"ts":1767229200,"verdict":"confirmed"}

id-field: case
label-field: verdict
positive: [confirmed]
negative: [cleared]

# A review costs the same whatever it finds. A case that is missed costs what was at stake.
cost-fp: 8
cost-tp: 8
cost-fn: exposure

# weir spends these on the largest expected savings, not on the first comers.
budget: 200/1h
# Only the cases to review are printed, as they came. One that cannot be scored is among them.
only: flag
on-error: flag

horizon: 7d
retune: 1d
# Nobody reports on a case that passed. So a few of those are reviewed too, or weir could never
# learn what it misses.
explore: 1%
# If senders choose their own ids, add a secret, so that they cannot tell which get reviewed.
# explore-key: ...

state: /var/lib/weir/review-queue
listen: 9465
