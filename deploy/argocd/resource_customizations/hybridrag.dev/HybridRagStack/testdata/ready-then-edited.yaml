apiVersion: hybridrag.dev/v1alpha1
kind: HybridRagStack
metadata:
  name: demo
  generation: 2
spec:
  suspend: false
status:
  observedGeneration: 1
  conditions:
  - type: Ready
    status: 'True'
    reason: InSync
    message: Every step is in sync
    lastTransitionTime: '2026-01-01T00:00:00Z'
