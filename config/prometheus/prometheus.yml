# A whole configuration for Prometheus. To add regimed to your own, copy the rule file's entry and the job.

rule_files:
  - rules.yml                           # the package has it at /usr/share/regimed/prometheus/rules.yml

scrape_configs:
  - job_name: regimed
    scrape_interval: 15s
    static_configs:
      - targets: ["127.0.0.1:9753"]
    # If the daemon has a token:
    # authorization:
    #   credentials_file: /etc/prometheus/regimed.token
