# A stack for a company to share: TLS and logins, a token for each team, and no single pod to lose.
# Publish the MCP server as ingress.yaml does. The tokens are in the Secrets `company-mcp-<name>`.
apiVersion: hybridrag.dev/v1alpha1
kind: HybridRagStack
metadata:
  name: company
spec:
  opensearch:
    security: {enabled: true}
    replicas: 3
    resources:
      requests: {cpu: "2", memory: 8Gi}
      limits: {memory: 8Gi}
    storage: {size: 50Gi, retain: true}
  llm:
    url: http://ollama.example.com:11434
    model: qwen3.5:9b
  # Documents for few readers get an index of their own, so that they do not affect anyone else's ranking.
  indexes:
    - name: documents
    - name: people
  sources:
    - name: articles
      configMap: {name: articles}
    - name: handbook
      index: people
      git: {url: "https://git.example.com/people/handbook.git"}
  mcp:
    replicas: 2
    publicUrl: https://search.example.com
    access:
      - name: support
        indexes: [documents]
        sources: [articles]
        write: true
      - name: people
        indexes: [documents, people]
  checks:
    - query: merging ranked lists without their scores
      ids: [reciprocal-rank-fusion.md]
