{{- $values := .Values.executor.autoscaling }}
{{- if $values.enabled }}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "baton.metadata" (dict "root" $ "component" "executor") | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ include "baton.fullname" . }}-executor}
  minReplicas: {{ int $values.minReplicas }}
  maxReplicas: {{ int $values.maxReplicas }}
  # An executor is full at one core whatever it requests, so the target is no share of the request.
  metrics:
    - type: ContainerResource
      containerResource:
        name: cpu
        container: executor
        target: {type: AverageValue, averageValue: {{ $values.targetCpu }}}
  behavior:
    # Rehearsing and taking over lanes are bursts, which call for no more executors.
    scaleUp:
      stabilizationWindowSeconds: 60
      policies: [{type: Pods, value: 2, periodSeconds: 60}]
    scaleDown:
      stabilizationWindowSeconds: {{ int $values.scaleDownAfterSeconds }}
      policies: [{type: Pods, value: 1, periodSeconds: 120}]
{{- end }}
