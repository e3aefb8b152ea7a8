# promtool test rules alerts_test.yml
#
# In each test the job "sick" must fire, and no other may.

rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: cost jumps, but not with traffic alone, in a thin hour or while there is a gain
    interval: 1m
    input_series:
      - {series: 'weir_window_cost{job="sick",window="1h",kind="estimated"}', values: 1000x10 3000x60}
      - {series: 'weir_window_cost{job="busy",window="1h",kind="estimated"}', values: 9000x70}
      - {series: 'weir_window_cost{job="thin",window="1h",kind="estimated"}', values: 900x70}
      - {series: 'weir_window_cost{job="gain",window="1h",kind="estimated"}', values: -3000x70}
      - {series: 'weir_window_events{job="sick",window="1h"}', values: 1000x70}
      - {series: 'weir_window_events{job="busy",window="1h"}', values: 9000x70}
      - {series: 'weir_window_events{job="thin",window="1h"}', values: 9x70}
      - {series: 'weir_window_events{job="gain",window="1h"}', values: 1000x70}
      - {series: 'weir_window_cost{job="sick",window="30d",kind="estimated"}', values: 700000x70}
      - {series: 'weir_window_cost{job="busy",window="30d",kind="estimated"}', values: 700000x70}
      - {series: 'weir_window_cost{job="thin",window="30d",kind="estimated"}', values: 700000x70}
      - {series: 'weir_window_cost{job="gain",window="30d",kind="estimated"}', values: -700000x70}
      - {series: 'weir_window_events{job="sick",window="30d"}', values: 700000x70}
      - {series: 'weir_window_events{job="busy",window="30d"}', values: 700000x70}
      - {series: 'weir_window_events{job="thin",window="30d"}', values: 700000x70}
      - {series: 'weir_window_events{job="gain",window="30d"}', values: 700000x70}
    alert_rule_test:
      - {eval_time: 35m, alertname: WeirCostJump}
      - eval_time: 45m
        alertname: WeirCostJump
        exp_alerts:
          - exp_labels: {job: sick, severity: critical}
            exp_annotations: {summary: The cost of an event is 200% above its 30-day mean}

  - name: a hold outlasts a change of learner
    interval: 1m
    input_series:
      - {series: 'weir_policy_holding{job="sick",instance="a"}', values: 1x30 stale}
      - {series: 'weir_policy_holding{job="sick",instance="b"}', values: _x31 1x40}
      - {series: 'weir_policy_holding{job="brief",instance="a"}', values: 1x30 0x40}
    alert_rule_test:
      - {eval_time: 55m, alertname: WeirPolicyHeld}
      - eval_time: 65m
        alertname: WeirPolicyHeld
        exp_alerts:
          - exp_labels: {job: sick, severity: warning}
            exp_annotations: {summary: weir has stopped learning; policy.reason at /stats says why}

  - name: labels stop while events wait for them
    interval: 5m
    input_series:
      - {series: 'weir_labels_total{job="sick",result="matched"}', values: 0+1x12 12x320}
      - {series: 'weir_labels_total{job="sick",result="orphan"}', values: 0+1x332}
      - {series: 'weir_labels_total{job="well",result="matched"}', values: 0+1x332}
      - {series: 'weir_labels_total{job="no-join",result="matched"}', values: 0x332}
      - {series: 'weir_pending_events{job="sick"}', values: 50x332}
      - {series: 'weir_pending_events{job="well"}', values: 50x332}
      - {series: 'weir_pending_events{job="no-join"}', values: 0x332}
    alert_rule_test:
      - {eval_time: 24h, alertname: WeirLabelFeedDead}
      - eval_time: 26h
        alertname: WeirLabelFeedDead
        exp_alerts:
          - exp_labels: {job: sick, severity: warning}
            exp_annotations: {summary: No label has found its event for a day}

  - name: errors count as a share, and unknown labels are none
    interval: 1m
    input_series:
      - {series: 'weir_decisions_total{job="sick",decision="pass"}', values: 0+950x20}
      - {series: 'weir_decisions_total{job="sick",decision="error"}', values: 0+50x20}
      - {series: 'weir_errors_total{job="sick",cause="score"}', values: 0+50x20}
      - {series: 'weir_decisions_total{job="well",decision="pass"}', values: 0+100000x20}
      - {series: 'weir_errors_total{job="well",cause="score"}', values: 0+50x20}
      - {series: 'weir_errors_total{job="well",cause="label"}', values: 0+5000x20}
    alert_rule_test:
      - eval_time: 15m
        alertname: WeirErrors
        exp_alerts:
          - exp_labels: {job: sick, severity: critical}
            exp_annotations: {summary: 5% of the events cannot be used in full}

  - name: lag counts as time, and a stall is the worst of it
    interval: 1m
    input_series:
      - {series: 'weir_source_lag{job="sick",instance="a"}', values: 1000x20}
      - {series: 'weir_source_lag{job="sick",instance="b"}', values: 4000x20}
      - {series: 'weir_decisions_total{job="sick",instance="a"}', values: 7x20}
      - {series: 'weir_source_lag{job="fast"}', values: 5000x20}
      - {series: 'weir_decisions_total{job="fast"}', values: 0+600000x20}
      - {series: 'weir_source_lag{job="idle"}', values: 2x20}
      - {series: 'weir_decisions_total{job="idle"}', values: 7x20}
    alert_rule_test:
      - eval_time: 15m
        alertname: WeirLag
        exp_alerts:
          - exp_labels: {job: sick, severity: critical}
            exp_annotations: {summary: "5k records wait, which is over a minute of work"}

  - name: a group needs one learner, and no more
    interval: 1m
    input_series:
      - {series: 'weir_policy_version{job="sick",instance="a"}', values: 3x20}
      - {series: 'weir_policy_version{job="well",instance="a"}', values: 3x20}
      - {series: 'weir_policy_version{job="well",instance="b"}', values: 3x20}
      - {series: 'weir_policy_holding{job="well",instance="b"}', values: 0x20}
    alert_rule_test:
      - eval_time: 18m
        alertname: WeirNoLearner
        exp_alerts:
          - exp_labels: {job: sick, severity: warning}
            exp_annotations:
              summary: No instance reports the group's costs, so the alerts on them are blind

  - name: an instance is down
    interval: 1m
    input_series:
      - {series: 'up{job="weir-sick",instance="a"}', values: 1 0x5}
      - {series: 'up{job="weir-sick",instance="b"}', values: 1x6}
      - {series: 'up{job="other",instance="c"}', values: 0x6}
    alert_rule_test:
      - eval_time: 5m
        alertname: WeirDown
        exp_alerts:
          - exp_labels: {job: weir-sick, instance: a, severity: critical}
            exp_annotations: {summary: weir at a does not answer}
