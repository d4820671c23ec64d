# Lets Argo CD and Flux deploy the demo from this folder: see deploy/argocd and deploy/flux.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - demo.yaml
