object_storage:
  bucket:
    type: FILESYSTEM
    config:
      directory: ./data

scrape_configs:
  - job_name: memtrack
    scrape_interval: 60s
    static_configs:
      - targets: ["localhost:6060"]
    # Memory is on by default. So are these, which only a Go program has.
    profiling_config:
      pprof_config:
        process_cpu: {enabled: false}
        goroutine: {enabled: false}
        block: {enabled: false}
        mutex: {enabled: false}
