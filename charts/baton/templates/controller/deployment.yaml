{{- if .Values.controller.enabled }}
{{- $me := dict "root" $ "component" "controller" }}
{{- $values := .Values.controller }}
{{- $executors := list }}
{{- range $label, $value := include "baton.selectorLabels" (dict "root" $ "component" "executor") | fromYaml }}
{{- $executors = append $executors (print $label "=" $value) }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "baton.metadata" $me | nindent 2 }}
spec:
  replicas: 1
  # Two at once do no harm, and so an upgrade's own hand-overs are seen.
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "baton.selectorLabels" $me | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "baton.selectorLabels" $me | nindent 8 }}
      annotations: {{ toJson $values.podAnnotations }}
    spec:
      {{- include "baton.podSpec" $me | nindent 6 }}
      serviceAccountName: {{ include "baton.fullname" . }}-controller
      automountServiceAccountToken: true
      containers:
        - name: controller
          image: {{ include "baton.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [controller, --http, "0.0.0.0:8080"]
          env:
            - {name: BATON_NAMESPACE, value: {{ .Release.Namespace | quote }}}
            - {name: BATON_EXECUTOR_SELECTOR, value: {{ join "," $executors | quote }}}
            - {name: BATON_PROGRAM_SELECTOR, value: {{ $values.programSelector | default "" | quote }}}
            {{- include "baton.clientEnv" . | nindent 12 }}
            {{- include "baton.natsEnv" . | nindent 12 }}
            {{- range $values.extraEnv }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: http, containerPort: 8080}
          {{- include "baton.probes" . | nindent 10 }}
          resources: {{ toJson $values.resources }}
          securityContext:
            {{- include "baton.containerSecurityContext" . | nindent 12 }}
          volumeMounts:
            {{- include "baton.trustMounts" . | nindent 12 }}
      volumes:
        {{- include "baton.trustVolumes" . | nindent 8 }}
{{- end }}
