# Copy to /etc/grafana/provisioning/dashboards/regimed.yml and restart Grafana.
apiVersion: 1
providers:
  - name: regimed
    folder: regimed
    type: file
    options:
      path: /usr/share/regimed/dashboards
