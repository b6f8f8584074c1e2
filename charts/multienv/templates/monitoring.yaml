{{- $monitoring := .Values.monitoring }}
{{- $labels := merge (include "multienv.labels" . | fromYaml) $monitoring.labels }}
{{- if $monitoring.operator }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ .Release.Name }}-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "multienv.selectorLabels" . | nindent 6 }}
  podMetricsEndpoints:
    - port: http
      interval: {{ $monitoring.intervalSeconds }}s
      relabelings:
        - {action: replace, targetLabel: job, replacement: multienv-operator}
{{- end }}
{{- if $monitoring.gateways }}
{{- if not .Values.network.scrapers }}
{{- fail "monitoring.gateways: a gateway's NetworkPolicy would keep Prometheus out; name its pods in network.scrapers" }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ .Release.Name }}-gateways
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  namespaceSelector:
    {{- with .Values.watchNamespaces }}
    matchNames: {{ toJson . }}
    {{- else }}
    any: true
    {{- end }}
  selector:
    matchLabels:
      app.kubernetes.io/managed-by: multienv
      multienv.dev/child: gateway
  # Above what the largest env has.
  sampleLimit: 3000
  podMetricsEndpoints:
    - port: http
      interval: {{ $monitoring.intervalSeconds }}s
      relabelings:
        - {action: replace, targetLabel: job, replacement: multienv-gateway}
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_label_multienv_dev_env], targetLabel: env}
      # There is a gateway for each env, so keep only the series that are about the env.
      metricRelabelings:
        - {action: keep, sourceLabels: [__name__], regex: multienv_.*}
        - {action: drop, sourceLabels: [__name__], regex: .*_created}
{{- end }}
{{- if $monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- toYaml $labels | nindent 4 }}
spec: {{- .Files.Get "files/monitoring/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if $monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (dict "grafana_dashboard" "1") $labels | toYaml | nindent 4 }}
data:
  multienv.json: | {{- .Files.Get "files/monitoring/dashboard.json" | nindent 4 }}
{{- end }}
