# Keeps serving when one OpenSearch node or one MCP pod is lost.
apiVersion: hybridrag.dev/v1alpha1
kind: HybridRagStack
metadata:
  name: production
spec:
  opensearch:
    replicas: 3
    resources:
      requests: {cpu: "2", memory: 8Gi}
      limits: {memory: 8Gi}
    storage: {size: 50Gi}
  mcp:
    replicas: 2
  llm:
    url: http://ollama.example.com:11434
    model: qwen3.5:9b
  sources:
    - name: articles
      configMap: {name: articles}
  checks:
    - query: merging ranked lists without their scores
      ids: [reciprocal-rank-fusion.md]
