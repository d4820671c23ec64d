{{/* One Role in each watched namespace, or else one ClusterRole. */}}
{{- $kind := empty .Values.watchNamespaces | ternary "ClusterRole" "Role" }}
{{- range $namespace := .Values.watchNamespaces | default (list "") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: hybridrag-stacks
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "hybridrag.selector" $ | nindent 4 }}
rules:
  - apiGroups: [hybridrag.dev]
    resources: [hybridragstacks]
    verbs: [get, list, watch]
  - apiGroups: [hybridrag.dev]
    resources: [hybridragstacks/status]
    verbs: [patch]
  - apiGroups: [apps]
    resources: [deployments, statefulsets]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [services]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch, create, delete]
  # The operator restarts OpenSearch's pods itself, one at a time.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch, delete]
  # It creates the claim that a source's container fills, and can delete none.
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get, list, create, patch]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, create, patch]
  # It deletes the token of an entry that is removed from mcp.access.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, create, patch, delete]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: hybridrag-stacks
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "hybridrag.selector" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: hybridrag-stacks}
{{ include "hybridrag.subjects" $ }}
{{- end }}
