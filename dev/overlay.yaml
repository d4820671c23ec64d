# Merged into the example on both routes. dev/node/start goes on where this file ends.
apiVersion: hybridrag.dev/v1alpha1
kind: HybridRagStack
metadata: {name: demo}
spec:
  # A model that is small enough for two cores, and the time that it needs there.
  llm: {model: "smollm2:360m", timeout: 3m}
  answers: {timeBudget: 5m}
  opensearch:
    # A claim here is a folder, so the watermarks would be percentages of this machine's whole disk.
    settings: {cluster.routing.allocation.disk.threshold_enabled: "false"}
