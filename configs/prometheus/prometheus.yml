# Give each pipeline a job of its own, whose name starts with "weir", and list every instance of
# its Kafka group. The alerts and the Grafana dashboard add up a job's instances.

rule_files: [alerts.yml]

scrape_configs:
  - job_name: weir-card-screening
    scrape_interval: 15s
    static_configs:
      - targets: ["127.0.0.1:9464"]
