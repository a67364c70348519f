{{- $me := dict "root" $ "component" "executor" }}
{{- $values := .Values.executor }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "baton.metadata" $me | nindent 2 }}
spec:
  {{- if not $values.autoscaling.enabled }}
  replicas: {{ int $values.replicas }}
  {{- end }}
  # A new pod is ready once it has rehearsed, so a release that computes differently stops no old one.
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0, maxSurge: {{ $values.maxSurge }}}
  # Nor does one that crashes at once. Much longer, and lanes would move twice in an upgrade.
  minReadySeconds: 2
  progressDeadlineSeconds: {{ int $values.progressDeadlineSeconds }}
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
      automountServiceAccountToken: false
      # After the drain: 5 s to checkpoint the lanes that found no heir, and 5 s to exit.
      terminationGracePeriodSeconds: {{ add $values.drainSeconds 10 }}
      topologySpreadConstraints:
        {{- include "baton.spread" $me | trim | nindent 8 }}
      containers:
        - name: executor
          image: {{ include "baton.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [executor, --http, "0.0.0.0:8080"]
          env:
            - name: BATON_HOST
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - {name: BATON_DRAIN, value: {{ int $values.drainSeconds }}s}
            {{- include "baton.natsEnv" . | nindent 12 }}
            {{- include "baton.egressEnv" . | nindent 12 }}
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
