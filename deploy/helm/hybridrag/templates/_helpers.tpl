{{/* Stacks' NetworkPolicies admit the operator by these two labels. */}}
{{- define "hybridrag.selector" -}}
app.kubernetes.io/name: hybridrag
app.kubernetes.io/component: operator
{{- end }}

{{- define "hybridrag.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag }}{{ with .Values.image.digest }}@{{ . }}{{ end }}
{{- end }}

{{/* Names do not follow the release: a namespace holds one operator, as it holds one Lease. */}}
{{- define "hybridrag.metadata" -}}
name: hybridrag-operator
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "hybridrag.selector" . | nindent 2 }}
{{- end }}

{{- define "hybridrag.subjects" -}}
subjects:
  - kind: ServiceAccount
    name: hybridrag-operator
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
