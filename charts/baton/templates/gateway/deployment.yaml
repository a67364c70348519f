{{- $me := dict "root" $ "component" "gateway" }}
{{- $values := .Values.gateway }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "baton.metadata" $me | nindent 2 }}
spec:
  replicas: {{ int $values.replicas }}
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "baton.selectorLabels" $me | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "baton.selectorLabels" $me | nindent 8 }}
      annotations: {{ toJson $values.podAnnotations }}
    spec:
      {{- include "baton.podSpec" $me | nindent 6 }}
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: {{ add $values.preStopSeconds 30 }}
      topologySpreadConstraints:
        {{- include "baton.spread" $me | trim | nindent 8 }}
      containers:
        - name: gateway
          image: {{ include "baton.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [gateway, --listen, "0.0.0.0:7400", --http, "0.0.0.0:8080"{{ if $values.ingest.enabled }}, --ingest, "0.0.0.0:7401"{{ end }}]
          env:
            - {name: BATON_TLS_CERT, value: /etc/baton/tls/tls.crt}
            - {name: BATON_TLS_KEY, value: /etc/baton/tls/tls.key}
            {{- include "baton.secretEnv" (list "BATON_ADMIN_TOKEN" (include "baton.credentialsSecret" .) "admin-token") | nindent 12 }}
            {{- with $values.ingest.tokenSecret }}
            {{- include "baton.secretEnv" (list "BATON_INGEST_TOKEN" (quote .) "ingest-token") | nindent 12 }}
            {{- end }}
            {{- include "baton.natsEnv" . | nindent 12 }}
            {{- include "baton.egressEnv" . | nindent 12 }}
            {{- /* For client commands under `kubectl exec`. */}}
            {{- include "baton.clientEnv" . | nindent 12 }}
            {{- range $values.extraEnv }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: grpc, containerPort: 7400}
            - {name: http, containerPort: 8080}
            {{- if $values.ingest.enabled }}
            - {name: ingest, containerPort: 7401}
            {{- end }}
          {{- include "baton.probes" . | nindent 10 }}
          # Nodes go on sending it new connections until they learn that it has left the Service.
          lifecycle:
            preStop:
              sleep: {seconds: {{ int $values.preStopSeconds }}}
          resources: {{ toJson $values.resources }}
          securityContext:
            {{- include "baton.containerSecurityContext" . | nindent 12 }}
          volumeMounts:
            - {name: tls, mountPath: /etc/baton/tls, readOnly: true}
            {{- include "baton.trustMounts" . | nindent 12 }}
      volumes:
        - name: tls
          secret: {secretName: {{ include "baton.gatewayTlsSecret" . }}, defaultMode: 0440}
        {{- include "baton.trustVolumes" . | nindent 8 }}
