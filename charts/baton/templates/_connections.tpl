{{/* Takes (list VARIABLE QUOTED_SECRET KEY). */}}
{{- define "baton.secretEnv" -}}
- name: {{ index . 0 }}
  valueFrom:
    secretKeyRef: {name: {{ index . 1 }}, key: {{ index . 2 }}}
{{- end }}

{{/* What every role needs: its release, how to log, and how to reach NATS. Goes with the trust volume. */}}
{{- define "baton.natsEnv" -}}
- {name: BATON_RELEASE, value: {{ include "baton.release" . | quote }}}
- {name: BATON_LOG_FORMAT, value: {{ .Values.logFormat }}}
- {name: BATON_NATS_WAIT, value: 5m}
{{- if .Values.nats.enabled }}
- {name: BATON_NATS, value: "nats://{{ include "baton.fullname" . }}-nats:4222"}
- {name: BATON_NATS_CA, value: /etc/baton/trust/nats-ca.crt}
- {name: BATON_NATS_USER, value: baton}
{{ include "baton.secretEnv" (list "BATON_NATS_PASSWORD" (include "baton.credentialsSecret" .) "nats-password") }}
{{- else }}
- {name: BATON_NATS, value: {{ .Values.externalNats.url | quote }}}
{{- if .Values.externalNats.caSecret }}
- {name: BATON_NATS_CA, value: /etc/baton/trust/nats-ca.crt}
{{- end }}
{{- if .Values.externalNats.credsSecret }}
- {name: BATON_NATS_CREDS, value: /etc/baton/trust/nats.creds}
{{- end }}
{{- with .Values.externalNats.passwordSecret }}
{{ include "baton.secretEnv" (list "BATON_NATS_USER" (quote .) "username") }}
{{ include "baton.secretEnv" (list "BATON_NATS_PASSWORD" (quote .) "password") }}
{{- end }}
{{- end }}
{{- end }}

{{/* The address rule. A gateway applies it at a submit, and an executor as it connects. */}}
{{- define "baton.egressEnv" -}}
{{- with .Values.egressAllow -}}
- {name: BATON_EGRESS_ALLOW, value: {{ join "," . | quote }}}
{{- end }}
{{- end }}

{{/* How to call the gateway. Goes with the trust volume. */}}
{{- define "baton.clientEnv" -}}
- {name: BATON_SERVER, value: "{{ include "baton.fullname" . }}-gateway:7400"}
- {name: BATON_CA, value: /etc/baton/trust/gateway-ca.crt}
{{ include "baton.secretEnv" (list "BATON_TOKEN" (include "baton.credentialsSecret" .) "admin-token") }}
{{- end }}

{{- define "baton.trustMounts" -}}
- {name: trust, mountPath: /etc/baton/trust, readOnly: true}
{{- end }}

{{/* Holds no server's private key. */}}
{{- define "baton.trustVolumes" -}}
{{- $natsCa := include "baton.natsTlsSecret" . }}
{{- if not .Values.nats.enabled }}
{{- $natsCa = and .Values.externalNats.caSecret (quote .Values.externalNats.caSecret) }}
{{- end -}}
- name: trust
  projected:
    defaultMode: 0440
    sources:
      - secret:
          name: {{ include "baton.gatewayTlsSecret" . }}
          items: [{key: ca.crt, path: gateway-ca.crt}]
      {{- with $natsCa }}
      - secret:
          name: {{ . }}
          items: [{key: ca.crt, path: nats-ca.crt}]
      {{- end }}
      {{- with .Values.externalNats.credsSecret }}
      - secret:
          name: {{ quote . }}
          items: [{key: nats.creds, path: nats.creds}]
      {{- end }}
{{- end }}
