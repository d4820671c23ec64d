apiVersion: hybridrag.dev/v1alpha1
kind: HybridRagStack
metadata:
  name: demo
  generation: 2
spec:
  suspend: false
status:
  observedGeneration: 2
  conditions:
  - type: SearchReady
    status: 'True'
    reason: InSync
    message: Search works
    lastTransitionTime: '2026-01-01T00:00:00Z'
  - type: Ready
    status: 'False'
    reason: Index
    message: 'Index: building a new index'
    lastTransitionTime: '2026-01-01T00:00:00Z'
  - type: Reconciling
    status: 'True'
    reason: Index
    message: 'Index: building a new index'
    lastTransitionTime: '2026-01-01T00:00:00Z'
