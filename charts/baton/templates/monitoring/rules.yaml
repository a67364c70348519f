{{- if .Values.monitoring.rules.enabled }}
{{- $fleet := printf "namespace=%q, job=%q" .Release.Namespace (include "baton.job" .) }}
{{- $groups := (.Files.Get "files/monitoring/alerts.yaml" | replace `job!=""` $fleet | fromYaml).groups }}
{{- $unmatched := .Values.monitoring.rules.disabled | default list }}
{{- range $group := $groups }}
  {{- $kept := list }}
  {{- range $rule := $group.rules }}
    {{- if not (has $rule.alert $unmatched) }}
      {{- if and $rule.alert $.Values.monitoring.rules.runbookUrl }}
        {{- $_ := set $rule.annotations "runbook_url" (print $.Values.monitoring.rules.runbookUrl "#" (lower $rule.alert)) }}
      {{- end }}
      {{- $kept = append $kept $rule }}
    {{- end }}
    {{- $unmatched = without $unmatched $rule.alert }}
  {{- end }}
  {{- $_ := set $group "rules" $kept }}
{{- end }}
{{- with $unmatched }}
  {{- fail (print "monitoring.rules.disabled: there is no alert named " (join ", " .)) }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "baton.monitoringMetadata" (dict "root" $ "name" "rules" "labels" .Values.monitoring.labels) | nindent 2 }}
spec:
  groups:
    {{- toYaml $groups | nindent 4 }}
{{- end }}
