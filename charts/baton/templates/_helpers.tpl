{{/* Short enough for the longest suffix, and for the labels that a StatefulSet derives from its name. */}}
{{- define "baton.fullname" -}}
{{- contains "baton" .Release.Name | ternary .Release.Name (print .Release.Name "-baton") | trunc 44 | trimSuffix "-" -}}
{{- end }}

{{- define "baton.release" -}}
{{- .Values.image.tag | default .Chart.AppVersion -}}
{{- end }}

{{- define "baton.image" -}}
{{- .Values.image.repository }}:{{ include "baton.release" . -}}
{{- end }}

{{/* Selects every pod of the Helm release. */}}
{{- define "baton.instanceLabels" -}}
app.kubernetes.io/name: baton
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* This and the next two take (dict "root" $ "component" "executor"). */}}
{{- define "baton.selectorLabels" -}}
{{ include "baton.instanceLabels" .root }}
app.kubernetes.io/component: {{ .component }}
{{- end }}

{{/* Not for pods, which would restart with every version of the chart. */}}
{{- define "baton.labels" -}}
{{ include "baton.selectorLabels" . }}
app.kubernetes.io/managed-by: {{ .root.Release.Service }}
helm.sh/chart: {{ print .root.Chart.Name "-" .root.Chart.Version | replace "+" "_" }}
{{- end }}

{{- define "baton.metadata" -}}
name: {{ include "baton.fullname" .root }}-{{ .name | default .component }}
namespace: {{ .root.Release.Namespace | quote }}
labels:
  {{- include "baton.labels" . | nindent 2 }}
{{- end }}

{{- define "baton.credentialsSecret" -}}
{{- .Values.existingSecrets.credentials | default (print (include "baton.fullname" .) "-credentials") | quote -}}
{{- end }}

{{- define "baton.gatewayTlsSecret" -}}
{{- .Values.existingSecrets.gatewayTls | default (print (include "baton.fullname" .) "-tls") | quote -}}
{{- end }}

{{- define "baton.natsTlsSecret" -}}
{{- .Values.existingSecrets.natsTls | default (print (include "baton.fullname" .) "-nats-tls") | quote -}}
{{- end }}
