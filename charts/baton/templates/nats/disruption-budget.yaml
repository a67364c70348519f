{{- if .Values.nats.enabled }}
{{ include "baton.disruptionBudget" (dict "root" $ "component" "nats") }}
{{- end }}
