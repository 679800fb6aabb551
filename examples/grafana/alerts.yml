# Alert rules for the metrics of `wiresum watch`.
groups:
  - name: wiresum
    rules:
      - alert: WiresumClassDrift
        expr: wiresum_class_share and wiresum_class_drifting == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.class }} has drifted to {{ $value | humanizePercentage }} of the verdicts on {{ $labels.device }}"
          description: The traffic is not what it was. More unknown often means a protocol that the model lacks.
      - alert: WiresumDeviceDown
        expr: wiresum_up == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.device }} does not answer, or has no classifier"
