# An overlay must replace the image `hybridrag-image`: see docs/install.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - crd.yaml
  - namespace.yaml
  - operator.yaml
configurations:
  - image-fields.yaml
