{{- /* Rules between values, where the schema's messages would name no cause. */}}
{{- $external := .Values.externalNats }}
{{- if and .Values.nats.enabled (values $external | compact) }}
{{- fail "externalNats is set, but so is the chart's own NATS; set nats.enabled=false" }}
{{- end }}
{{- if not (or .Values.nats.enabled $external.url) }}
{{- fail "with nats.enabled=false, externalNats.url must name your NATS" }}
{{- end }}
{{- if and $external.passwordSecret $external.credsSecret }}
{{- fail "set externalNats.passwordSecret or externalNats.credsSecret, not both" }}
{{- end }}
{{- with .Values.networkPolicy.executorEgress }}
{{- if and .enabled (not $.Values.networkPolicy.enabled) }}
{{- fail "networkPolicy.executorEgress needs networkPolicy.enabled" }}
{{- end }}
{{- if and .enabled (not $.Values.nats.enabled) (not .rules) }}
{{- fail "executors could not reach your NATS; name it in networkPolicy.executorEgress.rules" }}
{{- end }}
{{- end }}
{{- with .Values.executor.autoscaling }}
{{- if gt (int .minReplicas) (int .maxReplicas) }}
{{- fail "executor.autoscaling.minReplicas is above maxReplicas" }}
{{- end }}
{{- end }}
{{- if not (regexMatch "^[a-z][a-z0-9-]*$" .Release.Name) }}
{{- fail "the release's name goes into names of Services, so it must start with a letter and hold no dot" }}
{{- end }}
