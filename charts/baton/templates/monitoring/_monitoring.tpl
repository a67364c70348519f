{{/* The `job` label of all of this fleet's series, by which the rules and dashboards tell fleets apart. */}}
{{- define "baton.job" -}}
{{- .Release.Namespace }}/{{ include "baton.fullname" . -}}
{{- end }}

{{/* Takes (dict "root" $ "name" SUFFIX "labels" MORE). */}}
{{- define "baton.monitoringMetadata" -}}
{{- $metadata := include "baton.metadata" (dict "root" .root "component" "monitoring" "name" .name) | fromYaml -}}
{{- mergeOverwrite $metadata (dict "labels" (.labels | default dict)) | toYaml -}}
{{- end }}
