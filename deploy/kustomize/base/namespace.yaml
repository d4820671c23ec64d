# Written by `python -m deploy.generate` from hybridrag_operator.install.
apiVersion: v1
kind: Namespace
metadata:
  name: hybridrag-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
