{{- $name := print (include "baton.fullname" .) "-credentials" }}
{{- if not (or .Values.existingSecrets.credentials (lookup "v1" "Secret" .Release.Namespace $name)) }}
{{ include "baton.generatedSecret" (dict "root" $ "component" "credentials") }}
data:
  {{- range list "admin-token" "nats-password" "nats-client-password" }}
  {{ . }}: {{ randAlphaNum 43 | b64enc }}
  {{- end }}
{{- end }}
