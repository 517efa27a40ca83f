# Pages for the alerts that regimed raises about keys. The rules about the daemon itself are in rules.yml.
# Test a change with `promtool test rules alerts.test.yml`.

groups:
  - name: regimed-keys
    rules:
      # regimed has already waited for `page_after`, so there is no `for`. The range bridges a restart or a failed
      # scrape, and without `instance` an alert follows its key in a rebalance. To get warnings too, drop the selector.
      - alert: RegimedAlert
        expr: max without (instance) (max_over_time(regimed_alert{severity="page"}[2m])) == 1
        annotations:
          summary: "A series of {{ $labels.stream }} is not as expected."
