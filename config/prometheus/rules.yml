# Warnings about the daemon itself. None of them pages: the rule that pages for keys is in alerts.yml.
# Test a change with `promtool test rules rules.test.yml`.

groups:
  - name: regimed-daemon
    rules:
      - alert: RegimedDown
        expr: up{job="regimed"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "regimed at {{ $labels.instance }} cannot be scraped."

      - alert: RegimedNotReady
        expr: regimed_ready == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "regimed at {{ $labels.instance }} is not ready. Its /readyz says why."

      - alert: RegimedStreamStalled
        expr: |
          sum by (job, stream) (rate(regimed_observations_total[15m])) == 0
            and sum by (job, stream) (max_over_time(regimed_keys[1d])) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The stream {{ $labels.stream }} has observed no row for 20 minutes."

      - alert: RegimedLagGrowing
        expr: regimed_lag_messages > 1000 and deriv(regimed_lag_messages[10m]) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "The stream {{ $labels.stream }} is falling ever further behind on {{ $labels.instance }}."

      # Repeats and measurements that were not selected are dropped on purpose.
      - alert: RegimedDroppingRows
        expr: |
          sum by (job, stream, reason) (rate(regimed_dropped_total{reason!~"repeat|unselected|gap"}[10m]))
            > on (job, stream) group_left () 0.01 * sum by (job, stream) (rate(regimed_observations_total[10m]))
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "The stream {{ $labels.stream }} drops over 1% of its rows as {{ $labels.reason }}."

      # A gap is usually found just after a start, before the counter has been scraped at 0.
      - alert: RegimedGap
        expr: |
          increase(regimed_dropped_total{reason="gap"}[1h]) > 0
            or regimed_dropped_total{reason="gap"} > 0 and on (job, instance) time() - process_start_time_seconds < 3600
        labels:
          severity: warning
        annotations:
          summary: "Input of the stream {{ $labels.stream }} was deleted before it was read."

      # One is due at least every 15 minutes.
      - alert: RegimedCheckpointsStale
        expr: time() - regimed_last_checkpoint_timestamp_seconds > 45 * 60
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The stream {{ $labels.stream }} has not been checkpointed for 45 minutes on {{ $labels.instance }}."
