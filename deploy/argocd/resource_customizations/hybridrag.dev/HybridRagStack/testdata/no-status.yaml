apiVersion: hybridrag.dev/v1alpha1
kind: HybridRagStack
metadata:
  name: demo
  generation: 1
spec:
  suspend: false
