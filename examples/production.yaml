# A stack for a company to share: TLS and logins, a token for each team, backups, and no single pod to lose.
# Publish the MCP server as ingress.yaml does. The tokens are in the Secrets `company-mcp-<name>`.
#   kubectl create secret generic backups --from-literal=AWS_ACCESS_KEY_ID=... --from-literal=AWS_SECRET_ACCESS_KEY=...
apiVersion: hybridrag.dev/v1alpha1
kind: HybridRagStack
metadata:
  name: company
spec:
  opensearch:
    replicas: 3
    resources:
      requests: {cpu: "2", memory: 8Gi}
      limits: {memory: 8Gi}
    storage: {size: 50Gi, retain: true}
  # Up to eight pods embed a large sync or a rollout.
  models:
    maxReplicas: 8
    resources:
      requests: {cpu: "2", memory: 512Mi}
      limits: {cpu: "2", memory: 1Gi}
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
  backup:
    schedule: "0 */6 * * *"
    keep: 28
    bucket: {url: s3://example-backups/search, region: eu-west-1, secret: {name: backups}}
  # Stores what people type, so that you can see what they fail to find.
  insights: {keep: 30d}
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
