{{- if .Values.nats.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "baton.metadata" (dict "root" $ "component" "nats") | nindent 2 }}
data:
  nats.conf: |
    {{- include "baton.natsConfig" . | nindent 4 }}
{{- end }}
