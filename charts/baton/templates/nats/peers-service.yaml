{{- if .Values.nats.enabled }}
{{- $me := dict "root" $ "component" "nats" "name" "nats-peers" }}
apiVersion: v1
kind: Service
metadata:
  {{- include "baton.metadata" $me | nindent 2 }}
spec:
  clusterIP: None
  # A server is ready only once it has found the others.
  publishNotReadyAddresses: true
  selector:
    {{- include "baton.selectorLabels" $me | nindent 4 }}
  ports:
    - {name: routes, port: 6222, targetPort: routes, appProtocol: tcp}
{{- end }}
