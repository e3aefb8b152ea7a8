# The manual's page on operating says what to do about each of these.
#
# Only the instance that learns reports a group's figures, and another may take over from it. So
# these rules take `max by (job)` of those, and `sum by (job)` of what each instance counts.

groups:
  - name: weir
    rules:
      - record: job_window:weir_cost_per_event:ratio
        expr: |
          max by (job, window) (weir_window_cost{kind="estimated"})
            / (max by (job, window) (weir_window_events) >= 500)

      # It needs the windows 1h and 30d. A cost can be negative, so "twice" is a rise by its size.
      - alert: WeirCostJump
        expr: |
          (
            job_window:weir_cost_per_event:ratio{window="1h"}
              - on (job) job_window:weir_cost_per_event:ratio{window="30d"}
          ) / on (job) abs(job_window:weir_cost_per_event:ratio{window="30d"}) > 1
        for: 30m
        labels: {severity: critical}
        annotations:
          summary: "The cost of an event is {{ $value | humanizePercentage }} above its 30-day mean"

      - alert: WeirPolicyHeld
        expr: max by (job) (weir_policy_holding) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "weir has stopped learning; policy.reason at /stats says why"

      # Make the day longer if a healthy feed can be quiet for that long, as over a weekend.
      - alert: WeirLabelFeedDead
        expr: |
          max by (job) (weir_labels_total{result="matched"})
            == max by (job) (weir_labels_total{result="matched"} offset 1d)
          and max by (job) (weir_pending_events) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "No label has found its event for a day"

      - alert: WeirErrors
        expr: |
          sum by (job) (rate(weir_errors_total{cause!="label"}[5m]))
            / sum by (job) (rate(weir_decisions_total[5m])) > 0.01
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the events cannot be used in full"

      # With no decisions at all the quotient is infinite, so a stall fires it too.
      - alert: WeirLag
        expr: |
          sum by (job) (weir_source_lag) > 1000
          and sum by (job) (weir_source_lag) / sum by (job) (rate(weir_decisions_total[5m])) > 60
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanize }} records wait, which is over a minute of work"

      - alert: WeirNoLearner
        expr: count by (job) (weir_policy_version) unless count by (job) (weir_policy_holding)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "No instance reports the group's costs, so the alerts on them are blind"

      - alert: WeirDown
        expr: up{job=~"weir.*"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "weir at {{ $labels.instance }} does not answer"
