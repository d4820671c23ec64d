# A whole stack: everything else has a default. It reads the ConfigMap `articles`, which you make with
#   kubectl create configmap articles --from-file=examples/articles
apiVersion: hybridrag.dev/v1alpha1
kind: HybridRagStack
metadata:
  name: demo
spec:
  llm:
    url: http://host.docker.internal:11434
    model: qwen3.5:9b
  sources:
    - name: articles
      configMap: {name: articles}
