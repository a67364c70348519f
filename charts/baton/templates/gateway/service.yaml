{{- $me := dict "root" $ "component" "gateway" }}
apiVersion: v1
kind: Service
metadata:
  {{- include "baton.metadata" $me | nindent 2 }}
  annotations: {{ toJson .Values.gateway.service.annotations }}
spec:
  type: {{ .Values.gateway.service.type }}
  selector:
    {{- include "baton.selectorLabels" $me | nindent 4 }}
  ports:
    # A mesh would take a port named grpc for clear text.
    - {name: grpc, port: 7400, targetPort: grpc, appProtocol: tls}
    {{- if .Values.gateway.ingest.enabled }}
    - {name: ingest, port: 7401, targetPort: ingest, appProtocol: https}
    {{- end }}
