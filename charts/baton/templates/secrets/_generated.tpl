{{/*
Generated Secrets are hooks, and are rendered only when they have to change. So they are no part of any revision:
a rollback cannot bring back a password that was replaced, and an uninstall leaves them with the volumes.
Takes (dict "root" $ "component" "secret" "name" SUFFIX).
*/}}
{{- define "baton.generatedSecret" -}}
apiVersion: v1
kind: Secret
metadata:
  {{- include "baton.metadata" . | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    {{- with .names }}
    baton/names: {{ join "," . | quote }}
    {{- end }}
{{- end }}
