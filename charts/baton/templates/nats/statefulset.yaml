{{- if .Values.nats.enabled }}
{{- $me := dict "root" $ "component" "nats" }}
{{- $values := .Values.nats }}
{{- $name := print (include "baton.fullname" .) "-nats" }}
{{- $checksum := print (include "baton.natsConfig" .) $values.extraNames | sha256sum }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "baton.metadata" $me | nindent 2 }}
spec:
  replicas: 3
  serviceName: {{ $name }}-peers
  # None is ready without a quorum, so they start together. Updates still go one at a time.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "baton.selectorLabels" $me | nindent 6 }}
  # Nothing below names a version of Baton or of the chart, so their upgrades leave NATS running.
  template:
    metadata:
      labels:
        {{- include "baton.selectorLabels" $me | nindent 8 }}
      annotations: {{ merge (dict "checksum/config" $checksum) $values.podAnnotations | toJson }}
    spec:
      {{- include "baton.podSpec" $me | nindent 6 }}
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: {{ add (include "baton.natsLameDuckSeconds" .) 30 }}
      topologySpreadConstraints:
        {{- include "baton.spread" $me | trim | nindent 8 }}
      containers:
        - {{ include "baton.natsContainer" . | indent 10 | trim }}
      volumes:
        - name: config
          configMap: {name: {{ $name }}}
        - name: tls
          secret: {secretName: {{ include "baton.natsTlsSecret" . }}, defaultMode: 0440}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $values.storage.storageClassName }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ $values.storage.size }}}
{{- end }}
