{{/* Stacks' NetworkPolicies admit the operator by these two labels. */}}
{{- define "hybridrag.selector" -}}
app.kubernetes.io/name: hybridrag
app.kubernetes.io/component: operator
{{- end }}

{{- define "hybridrag.image" -}}
{{- $missing := "No image is published: build the Dockerfile, push it, and set image.repository and image.tag." -}}
{{- with .Values.image -}}
{{ required $missing .repository }}:{{ required $missing .tag }}{{ with .digest }}@{{ . }}{{ end }}
{{- end }}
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
