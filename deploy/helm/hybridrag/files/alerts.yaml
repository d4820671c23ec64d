# Aggregating by stack keeps an alert's timer running when the operator's pod is replaced.
groups:
  - name: hybridrag
    rules:
      - alert: HybridRagStackStalled
        expr: max by (namespace, stack) (hybridrag_stack_stalled) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Stack {{ $labels.namespace }}/{{ $labels.stack }} has a fault that the operator cannot repair.
          description: Run `kubectl -n {{ $labels.namespace }} get hrs {{ $labels.stack }} -o wide` for the cause.
      - alert: HybridRagStackNotReady
        expr: |
          max by (namespace, stack) (hybridrag_stack_ready) == 0
          unless max by (namespace, stack) (hybridrag_stack_stalled) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Stack {{ $labels.namespace }}/{{ $labels.stack }} has not been Ready for an hour.
          description: Run `kubectl -n {{ $labels.namespace }} get hrs {{ $labels.stack }} -o wide` for its progress.
      - alert: HybridRagRepairsRecur
        expr: sum by (namespace, stack, step) (increase(hybridrag_repairs_total[1h])) > 3
        labels: {severity: warning}
        annotations:
          summary: Step {{ $labels.step }} of {{ $labels.namespace }}/{{ $labels.stack }} keeps needing repair.
          description: Run `kubectl -n {{ $labels.namespace }} describe hrs {{ $labels.stack }}` for the history.
      # A ConfigMap that is synced only when it changes has no interval, so its age alone raises nothing.
      - alert: HybridRagSourceStale
        expr: |
          max by (namespace, stack, source) (hybridrag_source_failing) == 1
          or
          time() - max by (namespace, stack, source) (hybridrag_source_last_success_timestamp_seconds)
            > 2 * max by (namespace, stack, source) (hybridrag_source_interval_seconds)
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Source {{ $labels.source }} of {{ $labels.namespace }}/{{ $labels.stack }} has been failing or overdue for an hour.
          description: Run `hybridrag status {{ $labels.stack }} -n {{ $labels.namespace }}` for the cause.
      - alert: HybridRagBackupLate
        expr: time() > max by (namespace, stack) (hybridrag_backup_due_timestamp_seconds)
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The backup of {{ $labels.namespace }}/{{ $labels.stack }} is more than an hour late.
          description: Run `hybridrag status {{ $labels.stack }} -n {{ $labels.namespace }}` for the cause.
      # The outcomes `invalid`, `forbidden` and `cancelled` are the caller's doing, and count on neither side.
      - alert: HybridRagCallsFailing
        expr: |
          sum by (namespace, stack, tool) (increase(hybridrag_mcp_calls_total{outcome=~"unavailable|overloaded|error"}[15m])) >= 3
          > 0.1 * sum by (namespace, stack, tool) (increase(hybridrag_mcp_calls_total{outcome=~"ok|unavailable|overloaded|error"}[15m]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: More than a tenth of the {{ $labels.tool }} calls to {{ $labels.namespace }}/{{ $labels.stack }} fail.
          description: Run `hybridrag status {{ $labels.stack }} -n {{ $labels.namespace }}`, and read the log of the Deployment {{ $labels.stack }}-mcp.
      - alert: HybridRagOperatorDown
        expr: absent(up{job="hybridrag-operator", namespace="hybridrag-system"} == 1)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The hybridrag operator is down. Stacks keep serving, but nothing syncs or repairs them.
          description: Run `kubectl -n hybridrag-system describe deployment hybridrag-operator`.
