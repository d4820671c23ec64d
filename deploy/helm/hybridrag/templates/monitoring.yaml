{{- if .Values.serviceMonitor.enabled }}
apiVersion: v1
kind: Service
metadata:
  {{- include "hybridrag.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "hybridrag.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: hybridrag-operator
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (dict) .Values.serviceMonitor.labels (include "hybridrag.selector" . | fromYaml) | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "hybridrag.selector" . | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ .Values.serviceMonitor.interval }}
      # Keeps the stack's namespace in the label `namespace`, where Prometheus would put the operator's.
      honorLabels: true
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: hybridrag-mcp
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (dict) .Values.serviceMonitor.labels (include "hybridrag.selector" . | fromYaml) | toYaml | nindent 4 }}
spec:
  namespaceSelector:
    {{- if .Values.watchNamespaces }}
    matchNames: {{ toJson .Values.watchNamespaces }}
    {{- else }}
    any: true
    {{- end }}
  selector:
    matchLabels:
      app.kubernetes.io/managed-by: hybridrag
      app.kubernetes.io/component: mcp
  endpoints:
    - port: http
      interval: {{ .Values.serviceMonitor.interval }}
      # Each pod behind the Service is a target, and the Prometheus Operator gives it the label `namespace`.
      relabelings:
        - {action: replace, sourceLabels: [__meta_kubernetes_service_label_hybridrag_dev_stack], targetLabel: stack}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: hybridrag-operator
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (dict) .Values.prometheusRule.labels (include "hybridrag.selector" . | fromYaml) | toYaml | nindent 4 }}
spec:
  {{- .Files.Get "files/alerts.yaml" | replace "hybridrag-system" .Release.Namespace | nindent 2 }}
{{- end }}
