{{- if .Values.networkPolicy.enabled }}
{{- $values := .Values.networkPolicy }}
{{- $fleet := dict "podSelector" (dict "matchLabels" (include "baton.instanceLabels" . | fromYaml)) }}
{{- $gateway := dict "root" $ "component" "gateway" }}
{{- $nats := dict "root" $ "component" "nats" }}
# Closes every port of every pod, but for metrics and what the next policies open.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "baton.metadata" (dict "root" $ "component" "fleet") | nindent 2 }}
spec:
  podSelector: {{ toJson $fleet.podSelector }}
  policyTypes: [Ingress]
  {{- with $values.metricsFrom }}
  ingress:
    - ports: [{port: 8080}]
      from: {{ toJson . }}
  {{- end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "baton.metadata" $gateway | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "baton.selectorLabels" $gateway | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 7400}]
      from: {{ prepend $values.gatewayFrom $fleet | toJson }}
    {{- if .Values.gateway.ingest.enabled }}
    - ports: [{port: 7401}]
      from: {{ prepend $values.ingestFrom $fleet | toJson }}
    {{- end }}
{{- if $values.executorEgress.enabled }}
{{- $executor := dict "root" $ "component" "executor" }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "baton.metadata" $executor | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "baton.selectorLabels" $executor | nindent 6 }}
  policyTypes: [Egress]
  egress:
    - to: [{{ toJson $fleet }}]
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    {{- range $values.executorEgress.rules }}
    - {{ toJson . }}
    {{- end }}
{{- end }}
{{- if .Values.nats.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "baton.metadata" $nats | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "baton.selectorLabels" $nats | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 4222}]
      from: {{ prepend $values.natsFrom $fleet | toJson }}
    - ports: [{port: 6222}]
      from:
        - podSelector:
            matchLabels:
              {{- include "baton.selectorLabels" $nats | nindent 14 }}
{{- end }}
{{- end }}
