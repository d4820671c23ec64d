# An OpenSearch that someone else runs. `Direct` needs only its k-NN plugin, and changes no cluster setting.
# Give its user the role in deploy/opensearch/role-direct.json.
#   kubectl create secret generic opensearch --from-literal=username=hybridrag \
#     --from-literal=password="$PASSWORD" --from-file=ca.crt
apiVersion: hybridrag.dev/v1alpha1
kind: HybridRagStack
metadata:
  name: external
spec:
  inference: Direct
  opensearch:
    prefix: team-search
    external:
      url: https://opensearch.example.com:9200
      loginSecret: {name: opensearch}
      caSecret: {name: opensearch}
  llm:
    url: http://ollama.example.com:11434
    model: qwen3.5:9b
  sources:
    - name: articles
      configMap: {name: articles}
