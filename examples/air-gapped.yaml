# No route out. The embedding model is in the operator's image, but OpenSearch would download PyTorch's native
# libraries, which an ONNX model needs too. So build an image from the official one, with these files together
# in /usr/share/opensearch/pytorch, from two Maven artifacts:
#   ai.djl.pytorch:pytorch-native-cpu:2.5.1 (classifier linux-x86_64): every library
#   ai.djl.pytorch:pytorch-jni:2.5.1-0.32.0: linux-x86_64/cpu/libdjl_torch.so
#
# A stack with `inference: Direct` needs no such image.
apiVersion: hybridrag.dev/v1alpha1
kind: HybridRagStack
metadata:
  name: air-gapped
spec:
  opensearch:
    image: registry.example.com/opensearch-pytorch:3.8.0
    imagePullSecrets: [{name: registry}]
    env:
      - {name: PYTORCH_LIBRARY_PATH, value: /usr/share/opensearch/pytorch}
      - {name: PYTORCH_FLAVOR, value: cpu}
      - {name: DJL_OFFLINE, value: "true"}
  llm:
    url: http://ollama.example.com:11434
    model: qwen3.5:9b
  # These run the operator's image. The model server takes its pull secrets from `sync`.
  mcp:
    imagePullSecrets: [{name: registry}]
  sync:
    imagePullSecrets: [{name: registry}]
  sources:
    - name: articles
      configMap: {name: articles}
