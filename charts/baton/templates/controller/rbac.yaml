{{- if .Values.controller.enabled }}
{{- $me := dict "root" $ "component" "controller" }}
{{- $name := print (include "baton.fullname" .) "-controller" }}
{{- $clusterName := print .Release.Namespace ":" $name }}
{{- $subjects := list (dict "kind" "ServiceAccount" "name" $name "namespace" .Release.Namespace) }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "baton.metadata" $me | nindent 2 }}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "baton.metadata" $me | nindent 2 }}
rules:
  # It patches only its finalizer.
  - {apiGroups: [baton.dev], resources: [programs], verbs: [list, watch, patch]}
  - {apiGroups: [baton.dev], resources: [programs/status], verbs: [patch]}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
  - {apiGroups: [""], resources: [events], verbs: [get, create, patch]}
  # It removes no program while its namespace or the CRD is being deleted.
  - {apiGroups: [""], resources: [namespaces], resourceNames: [{{ .Release.Namespace | quote }}], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "baton.metadata" $me | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects: {{ toJson $subjects }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $clusterName | quote }}
  labels:
    {{- include "baton.labels" $me | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [programs.baton.dev]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $clusterName | quote }}
  labels:
    {{- include "baton.labels" $me | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $clusterName | quote }}}
subjects: {{ toJson $subjects }}
{{- end }}
