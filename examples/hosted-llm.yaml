# Any OpenAI-compatible service writes the answers. It receives each question and the passages found for it.
# docs/models.md has the URLs of other providers, under "Hosted models".
#   kubectl create secret generic llm --from-literal=apiKey="$OPENAI_API_KEY"
apiVersion: hybridrag.dev/v1alpha1
kind: HybridRagStack
metadata:
  name: hosted
spec:
  llm:
    url: https://api.openai.com/v1
    model: gpt-6.2-sol
    apiKeySecret: {name: llm}
    contextTokens: 32768
  sources:
    - name: articles
      configMap: {name: articles}
