{{- $me := dict "root" $ "component" "test" }}
apiVersion: v1
kind: Pod
metadata:
  {{- include "baton.metadata" $me | nindent 2 }}
  annotations:
    helm.sh/hook: test
spec:
  restartPolicy: Never
  {{- /* It may run wherever a gateway may. */}}
  {{- include "baton.podSpec" (dict "root" $ "component" "gateway") | nindent 2 }}
  automountServiceAccountToken: false
  containers:
    - name: test
      image: {{ include "baton.image" . | quote }}
      imagePullPolicy: {{ .Values.image.pullPolicy }}
      command: [python3, -c, {{ .Files.Get "files/round-trip.py" | quote }}]
      env:
        {{- include "baton.clientEnv" . | nindent 8 }}
      resources: {{ toJson .Values.gateway.resources }}
      securityContext:
        {{- include "baton.containerSecurityContext" . | nindent 8 }}
      volumeMounts:
        {{- include "baton.trustMounts" . | nindent 8 }}
  volumes:
    {{- include "baton.trustVolumes" . | nindent 4 }}
