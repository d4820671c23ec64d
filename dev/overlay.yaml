# Merged into the example: a model that is small enough for two cores, and the time that it needs there.
apiVersion: hybridrag.dev/v1alpha1
kind: HybridRagStack
metadata: {name: demo}
spec:
  llm: {model: "smollm2:360m", timeout: 3m}
  answers: {timeBudget: 5m}
