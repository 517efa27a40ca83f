# A whole configuration for Prometheus. To add regimed to your own, copy the rule files' entries and the job.

rule_files:                             # the package has them in /usr/share/regimed/prometheus/
  - alerts.yml                          # pages for keys
  - rules.yml                           # warnings about the daemon

scrape_configs:
  - job_name: regimed
    scrape_interval: 15s
    static_configs:
      - targets: ["127.0.0.1:9753"]
    # If the daemon has a token:
    # authorization:
    #   credentials_file: /etc/prometheus/regimed.token
