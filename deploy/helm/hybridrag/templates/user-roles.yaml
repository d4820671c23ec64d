{{- if .Values.rbac.userRoles }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: hybridrag-view
  labels:
    app.kubernetes.io/name: hybridrag
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [hybridrag.dev]
    resources: [hybridragstacks, hybridragstacks/status]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: hybridrag-edit
  labels:
    app.kubernetes.io/name: hybridrag
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [hybridrag.dev]
    resources: [hybridragstacks]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
{{- end }}
