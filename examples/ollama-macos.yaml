# Ollama on a Mac, where it has the GPU, and the cluster in Docker Desktop or Colima.
#   ollama pull qwen3.5:9b
# If host.docker.internal does not resolve under Colima, use the address that this prints:
#   colima ssh -- getent hosts host.lima.internal
apiVersion: hybridrag.dev/v1alpha1
kind: HybridRagStack
metadata:
  name: macos
spec:
  llm:
    url: http://host.docker.internal:11434
    model: qwen3.5:9b
  sources:
    - name: articles
      configMap: {name: articles}
