{{- define "baton.natsContainer" -}}
{{- $values := .Values.nats }}
{{- $credentials := include "baton.credentialsSecret" . -}}
name: nats
image: {{ print $values.image.repository ":" $values.image.tag | quote }}
imagePullPolicy: {{ $values.image.pullPolicy }}
command: [nats-server, --config, /etc/nats/config/nats.conf]
env:
  - name: POD
    valueFrom:
      fieldRef: {fieldPath: metadata.name}
  {{- include "baton.secretEnv" (list "FLEET_PASSWORD" $credentials "nats-password") | nindent 2 }}
  {{- include "baton.secretEnv" (list "CLIENT_PASSWORD" $credentials "nats-client-password") | nindent 2 }}
  # NATS parses a variable as configuration: unquoted, a password such as 12k would be a number.
  - {name: POD_NAME, value: "'$(POD)'"}
  - {name: BATON_NATS_PASSWORD, value: "'$(FLEET_PASSWORD)'"}
  - {name: BATON_NATS_CLIENT_PASSWORD, value: "'$(CLIENT_PASSWORD)'"}
  {{- range $values.extraEnv }}
  - {{ toJson . }}
  {{- end }}
ports:
  - {name: nats, containerPort: 4222}
  - {name: routes, containerPort: 6222}
# Passes once this server has caught up on every stream, and only then may the next one stop. It has an hour.
startupProbe:
  exec:
    command: [wget, -qO-, "http://127.0.0.1:8222/healthz"]
  periodSeconds: 2
  timeoutSeconds: 10
  failureThreshold: 1800
# From then on an election must not empty the Service, so this fails only if JetStream is off, as on a full disk.
readinessProbe:
  exec:
    command: [wget, -qO-, "http://127.0.0.1:8222/healthz?js-enabled-only=true"]
  periodSeconds: 10
  timeoutSeconds: 10
livenessProbe:
  exec:
    command: [wget, -qO-, "http://127.0.0.1:8222/healthz?js-server-only=true"]
  periodSeconds: 60
  timeoutSeconds: 20
# Hands its streams' leadership to the others, and then sends its clients away.
lifecycle:
  preStop:
    exec:
      command: [nats-server, --signal, ldm=1]
resources: {{ toJson $values.resources }}
securityContext:
  {{- include "baton.containerSecurityContext" . | nindent 2 }}
volumeMounts:
  - {name: config, mountPath: /etc/nats/config, readOnly: true}
  - {name: tls, mountPath: /etc/nats/tls, readOnly: true}
  - {name: data, mountPath: /data}
{{- end }}
