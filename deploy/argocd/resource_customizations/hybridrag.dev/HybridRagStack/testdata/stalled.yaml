apiVersion: hybridrag.dev/v1alpha1
kind: HybridRagStack
metadata:
  name: demo
  generation: 1
spec:
  suspend: false
status:
  observedGeneration: 1
  conditions:
  - type: Ready
    status: 'False'
    reason: Connector
    message: 'Connector: Ollama has no model "qwen3.5:9b"'
    lastTransitionTime: '2026-01-01T00:00:00Z'
  - type: Stalled
    status: 'True'
    reason: Connector
    message: 'Connector: Ollama has no model "qwen3.5:9b"'
    lastTransitionTime: '2026-01-01T00:00:00Z'
