{{- if .Values.monitoring.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "baton.monitoringMetadata" (dict "root" $ "name" "metrics" "labels" .Values.monitoring.labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "baton.instanceLabels" . | nindent 6 }}
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [executor, gateway, controller]}
  podMetricsEndpoints:
    - port: http
      path: /metrics
      {{- with .Values.monitoring.podMonitor.interval }}
      interval: {{ . }}
      {{- end }}
      relabelings:
        - {action: replace, targetLabel: job, replacement: {{ include "baton.job" . | quote }}}
        - {action: replace, targetLabel: instance, sourceLabels: [__meta_kubernetes_pod_name]}
{{- end }}
