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
      - alert: HybridRagOperatorDown
        expr: absent(up{job="hybridrag-operator", namespace="hybridrag-system"} == 1)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The hybridrag operator is down. Stacks keep serving, but nothing syncs or repairs them.
          description: Run `kubectl -n hybridrag-system describe deployment hybridrag-operator`.
