# For a Grafana that has no Prometheus yet: copy to /etc/grafana/provisioning/datasources/regimed.yml.
apiVersion: 1
datasources:
  - name: Prometheus for regimed
    type: prometheus
    access: proxy
    url: http://127.0.0.1:9090
    jsonData:
      timeInterval: 15s                 # the scrape interval, from which $__rate_interval follows
