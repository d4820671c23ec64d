# Ollama on a Linux host, and the cluster in kind. host.docker.internal does not resolve there, and pods
# cannot reach the host's loopback, so Ollama listens on the IPv4 gateway of kind's network:
#   docker network inspect kind --format '{{range .IPAM.Config}}{{.Gateway}} {{end}}'
#   OLLAMA_HOST=172.18.0.1:11434 ollama serve
# Ollama has no login: binding 0.0.0.0 instead would offer it to your whole network.
apiVersion: hybridrag.dev/v1alpha1
kind: HybridRagStack
metadata:
  name: linux
spec:
  llm:
    url: http://172.18.0.1:11434
    model: qwen3.5:9b
    pull: true
  sources:
    - name: articles
      configMap: {name: articles}
