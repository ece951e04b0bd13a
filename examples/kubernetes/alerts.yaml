# Prometheus rules for the metrics of `nodeagent verify --textfile`. See docs/operations.md.
groups:
  - name: nodeagent
    rules:
      - alert: NodeConfigDrift
        expr: nodeagent_verify_finding{severity="error", code!~"CERT_EXPIRED|ROLLBACK_HELD"} == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: {{ $labels.code }} {{ $labels.subject }}"
          description: "`nodeagent verify` on the node gives the difference and the fix."
      - alert: NodeConfigRolledBack
        expr: nodeagent_verify_finding{code="ROLLBACK_HELD"} == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} runs its previous config; `nodeagent status` says why"
      - alert: NodeVerifyFailing
        expr: nodeagent_verify_error == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot be verified: {{ $labels.code }}"
      - alert: NodeVerifyStale
        # Four runs at the default interval.
        expr: time() - nodeagent_verify_timestamp_seconds > 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has not been verified for an hour"
      - alert: NodeCertificateExpiring
        expr: nodeagent_verify_finding{code="CERT_EXPIRING"} == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: {{ $labels.subject }} expires soon"
      - alert: NodeCertificateExpired
        expr: nodeagent_certificate_expiry_timestamp_seconds < time()
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: {{ $labels.path }} has expired"
      - alert: NodeFailsCISCheck
        expr: nodeagent_cis_check{result="fail"} == 1
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }} fails CIS check {{ $labels.id }}"
