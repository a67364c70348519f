{{- if .Values.nats.enabled }}
{{- $me := dict "root" $ "component" "nats" }}
apiVersion: v1
kind: Service
metadata:
  {{- include "baton.metadata" $me | nindent 2 }}
spec:
  selector:
    {{- include "baton.selectorLabels" $me | nindent 4 }}
  ports:
    - {name: nats, port: 4222, targetPort: nats, appProtocol: tcp}
{{- end }}
