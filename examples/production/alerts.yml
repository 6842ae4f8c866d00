groups:
  - name: memtrack
    rules:
      - alert: HeapKeepsGrowing
        # More than 10 MiB an hour, for six hours.
        expr: deriv(memtrack_live_bytes[1h]) * 3600 > 10 * 1024 * 1024
        for: 6h
        annotations:
          summary: "The heap of {{ $labels.program }} on {{ $labels.instance }} keeps growing; collect top shows where."
