# `skaffold run` builds the image, installs the operator and applies the example, in the current kube context.
# The example expects Ollama on the host; `dev/up` brings its own.
apiVersion: skaffold/v4beta11
kind: Config
metadata:
  name: operator
build:
  artifacts:
    - image: hybridrag
  local:
    useBuildkit: true
deploy:
  helm:
    releases:
      - name: hybridrag
        chartPath: deploy/helm/hybridrag
        namespace: hybridrag-system
        createNamespace: true
        wait: true
        setValueTemplates:
          image.repository: "{{.IMAGE_REPO_hybridrag}}"
          image.tag: "{{.IMAGE_TAG_hybridrag}}"
---
apiVersion: skaffold/v4beta11
kind: Config
metadata:
  name: demo
requires:
  - configs: [operator]
manifests:
  rawYaml: [examples/demo.yaml]
deploy:
  kubectl:
    defaultNamespace: default
