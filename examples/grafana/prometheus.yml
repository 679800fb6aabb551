# Scrapes `wiresum watch --metrics 127.0.0.1:9464`. Add this Prometheus to
# Grafana as a data source, and import dashboard.json.
rule_files: [alerts.yml]
scrape_configs:
  - job_name: wiresum
    scrape_interval: 5s
    static_configs:
      - targets: ["127.0.0.1:9464"]
