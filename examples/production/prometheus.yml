rule_files:
  - alerts.yml

scrape_configs:
  - job_name: memtrack
    scrape_interval: 60s
    static_configs:
      - targets: ["localhost:6060"]
