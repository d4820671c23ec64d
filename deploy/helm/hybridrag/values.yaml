# The operator also gives this image to MCP servers and sync Jobs. None is published: build the Dockerfile.
image:
  repository: ""
  tag: ""
  # Optional, as sha256:...
  digest: ""
  pullPolicy: IfNotPresent
# For the operator's pod. A stack names its own, in spec.mcp and spec.sync.
imagePullSecrets: []

# Namespaces whose stacks the operator runs, each with a Role. Empty means all, with a ClusterRole.
watchNamespaces: []

crd:
  # Install and upgrade the CRD. Uninstalling always leaves it, and so every stack.
  install: true

rbac:
  # ClusterRoles that add stacks to the built-in view, edit and admin roles.
  userRoles: true

resources:
  requests: {cpu: 50m, memory: 192Mi}
  limits: {memory: 768Mi}
# Extra environment of the operator, in the form that a container takes.
env: []
podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""

# Both need the Prometheus Operator's CRDs. `labels` are those that your Prometheus selects by.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
