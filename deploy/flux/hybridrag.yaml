# The operator, then the demo stack. Set your repository and image.
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: hybridrag
  namespace: flux-system
spec:
  url: https://git.example.com/platform/hybridrag.git
  ref: {branch: main}
  interval: 5m
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: hybridrag-operator
  namespace: flux-system
spec:
  sourceRef: {kind: GitRepository, name: hybridrag}
  path: ./deploy/kustomize/base
  images:
    - {name: hybridrag-image, newName: registry.example.com/hybridrag, newTag: 0.1.0}
  interval: 30m
  prune: true
  wait: true
  timeout: 5m
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: hybridrag-demo
  namespace: flux-system
spec:
  dependsOn:
    - name: hybridrag-operator
  sourceRef: {kind: GitRepository, name: hybridrag}
  path: ./examples
  targetNamespace: default
  interval: 30m
  retryInterval: 2m
  prune: true
  # Ready once the stack is. The timeout covers image pulls, the model's download and the first sync.
  wait: true
  timeout: 20m
