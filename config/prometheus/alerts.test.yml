# promtool test rules alerts.test.yml

rule_files: [alerts.yml]
evaluation_interval: 15s

tests:
  - name: a page fires at once and ends two minutes after its alert, and a warning never fires
    interval: 15s
    input_series:
      - { series: 'regimed_alert{stream="api",host="web1",severity="warning"}', values: 1x19 stale }
      - { series: 'regimed_alert{stream="api",host="web1",severity="page"}', values: _x20 1x20 stale }
      - { series: 'regimed_alert{stream="api",host="web2",severity="warning"}', values: 1x60 }
    alert_rule_test:
      - { eval_time: 4m45s, alertname: RegimedAlert, exp_alerts: [] }
      - eval_time: 5m
        alertname: RegimedAlert
        exp_alerts: &web1
          - exp_labels: { severity: page, stream: api, host: web1 }
            exp_annotations:
              summary: A series of api is not as expected.
      - { eval_time: 12m15s, alertname: RegimedAlert, exp_alerts: [] }

  - name: it stays one alert while its key moves between instances, and through a restart
    interval: 15s
    input_series:
      - { series: 'regimed_alert{stream="api",host="web1",severity="page",instance="a"}', values: 1x8 stale }
      - { series: 'regimed_alert{stream="api",host="web1",severity="page",instance="b"}', values: _x8 1x12 stale _x4 1x9 }
    alert_rule_test:
      - { eval_time: 2m, alertname: RegimedAlert, exp_alerts: *web1 }
      - { eval_time: 6m15s, alertname: RegimedAlert, exp_alerts: *web1 }

  - name: keys that differ only in a `severity` or an `alertname` of their own page apart
    interval: 15s
    input_series:
      - { series: 'regimed_alert{stream="api",key_severity="error",key_alertname="Disk",severity="page"}', values: 1x4 }
      - { series: 'regimed_alert{stream="api",key_severity="error",key_alertname="Load",severity="page"}', values: 1x4 }
    alert_rule_test:
      - eval_time: 1m
        alertname: RegimedAlert
        exp_alerts:
          - exp_labels: { severity: page, stream: api, key_severity: error, key_alertname: Disk }
            exp_annotations:
              summary: A series of api is not as expected.
          - exp_labels: { severity: page, stream: api, key_severity: error, key_alertname: Load }
            exp_annotations:
              summary: A series of api is not as expected.
