apiVersion: 1
providers:
  - {name: regogate, type: file, options: {path: /etc/grafana/dashboards}}
