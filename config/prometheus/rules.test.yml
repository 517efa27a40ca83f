# promtool test rules rules.test.yml

rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: a daemon is down after more than a restart
    interval: 1m
    input_series:
      - { series: 'up{job="regimed",instance="a"}', values: 1 0 0 1x6 0x10 }
    alert_rule_test:
      - { eval_time: 2m, alertname: RegimedDown, exp_alerts: [] }
      - eval_time: 16m
        alertname: RegimedDown
        exp_alerts:
          - exp_labels: { severity: warning, job: regimed, instance: a }
            exp_annotations:
              summary: regimed at a cannot be scraped.

  - name: a daemon is not ready for longer than a restore takes
    interval: 1m
    input_series:
      - { series: 'regimed_ready{instance="a"}', values: 0 0 1x6 0x10 }
    alert_rule_test:
      - { eval_time: 1m, alertname: RegimedNotReady, exp_alerts: [] }
      - eval_time: 16m
        alertname: RegimedNotReady
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations:
              summary: regimed at a is not ready. Its /readyz says why.

  - name: a stream stalls if no instance gets rows, unless it never had any
    interval: 1m
    input_series:
      - { series: 'regimed_observations_total{stream="api"}', values: 0+60x9 600x50 }
      - { series: 'regimed_keys{stream="api"}', values: 3x60 }
      - { series: 'regimed_observations_total{stream="unused"}', values: 0x60 }
      - { series: 'regimed_keys{stream="unused"}', values: 0x60 }
      - { series: 'regimed_observations_total{stream="shared",instance="a"}', values: 0+60x60 }
      - { series: 'regimed_observations_total{stream="shared",instance="b"}', values: 0x60 }
      - { series: 'regimed_keys{stream="shared",instance="a"}', values: 3x60 }
    alert_rule_test:
      - { eval_time: 25m, alertname: RegimedStreamStalled, exp_alerts: [] }
      - eval_time: 35m
        alertname: RegimedStreamStalled
        exp_alerts:
          - exp_labels: { severity: warning, stream: api }
            exp_annotations:
              summary: The stream api has observed no row for 20 minutes.

  - name: lag matters if it is large and growing
    interval: 1m
    input_series:
      - { series: 'regimed_lag_messages{stream="api",instance="a"}', values: 0+500x30 }
      - { series: 'regimed_lag_messages{stream="catching-up"}', values: 900000-9000x30 }
      - { series: 'regimed_lag_messages{stream="small"}', values: 0+5x30 }
    alert_rule_test:
      - { eval_time: 10m, alertname: RegimedLagGrowing, exp_alerts: [] }
      - eval_time: 25m
        alertname: RegimedLagGrowing
        exp_alerts:
          - exp_labels: { severity: warning, stream: api, instance: a }
            exp_annotations:
              summary: The stream api is falling ever further behind on a.

  - name: drops matter if they are many and not meant
    interval: 1m
    input_series:
      - { series: 'regimed_observations_total{stream="api"}', values: 0+1000x30 }
      - { series: 'regimed_dropped_total{stream="api",reason="malformed"}', values: 0+50x30 }
      - { series: 'regimed_dropped_total{stream="api",reason="late"}', values: 0+1x30 }
      - { series: 'regimed_dropped_total{stream="api",reason="unselected"}', values: 0+5000x30 }
    alert_rule_test:
      - { eval_time: 10m, alertname: RegimedDroppingRows, exp_alerts: [] }
      - eval_time: 25m
        alertname: RegimedDroppingRows
        exp_alerts:
          - exp_labels: { severity: warning, stream: api, reason: malformed }
            exp_annotations:
              summary: The stream api drops over 1% of its rows as malformed.

  - name: a gap is reported for an hour, also if it came before the first scrape
    interval: 1m
    input_series:
      - { series: 'regimed_dropped_total{stream="api",reason="gap"}', values: 40x99 41x100 }
      - { series: 'process_start_time_seconds', values: 0x200 }
    alert_rule_test:
      - eval_time: 1m
        alertname: RegimedGap
        exp_alerts:
          - exp_labels: { severity: warning, stream: api, reason: gap }
            exp_annotations:
              summary: Input of the stream api was deleted before it was read.
      - { eval_time: 90m, alertname: RegimedGap, exp_alerts: [] }
      - eval_time: 110m
        alertname: RegimedGap
        exp_alerts:
          - exp_labels: { severity: warning, stream: api, reason: gap }
            exp_annotations:
              summary: Input of the stream api was deleted before it was read.
      - { eval_time: 190m, alertname: RegimedGap, exp_alerts: [] }

  - name: checkpoints are stale after three have been missed
    interval: 1m
    input_series:
      - { series: 'regimed_last_checkpoint_timestamp_seconds{stream="api",instance="a"}', values: 0x60 }
      - { series: 'regimed_last_checkpoint_timestamp_seconds{stream="fresh"}', values: 0+60x60 }
    alert_rule_test:
      - { eval_time: 40m, alertname: RegimedCheckpointsStale, exp_alerts: [] }
      - eval_time: 55m
        alertname: RegimedCheckpointsStale
        exp_alerts:
          - exp_labels: { severity: warning, stream: api, instance: a }
            exp_annotations:
              summary: The stream api has not been checkpointed for 45 minutes on a.
