{{- $values := .Values.monitoring.dashboards }}
{{- if $values.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "baton.monitoringMetadata" (dict "root" $ "name" "dashboards" "labels" $values.labels) | nindent 2 }}
  {{- with $values.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
data:
  {{- (.Files.Glob "files/monitoring/dashboards/*.json").AsConfig | nindent 2 }}
{{- end }}
