{{- /* One file, as a new authority must sign both certificates in the same rendering. */}}
{{- $fullname := include "baton.fullname" . }}
{{- $namespace := .Release.Namespace }}
{{- $days := 3650 }}

{{- $wanted := list }}
{{- if not .Values.existingSecrets.gatewayTls }}
{{- $wanted = append $wanted (dict "component" "gateway" "name" "tls" "extra" .Values.gateway.extraNames) }}
{{- end }}
{{- if and .Values.nats.enabled (not .Values.existingSecrets.natsTls) }}
{{- $extra := prepend .Values.nats.extraNames (print "*." $fullname "-nats-peers") }}
{{- $wanted = append $wanted (dict "component" "nats" "name" "nats-tls" "extra" $extra) }}
{{- end }}

{{- $authority := "" }}
{{- with lookup "v1" "Secret" $namespace (print $fullname "-ca") }}
{{- $authority = buildCustomCert (index .data "tls.crt") (index .data "tls.key") }}
{{- end }}
{{- if and $wanted (not $authority) }}
{{- $authority = genCA (print $fullname "-ca") $days }}
{{ include "baton.generatedSecret" (dict "root" $ "component" "ca") }}
type: kubernetes.io/tls
data:
  tls.crt: {{ b64enc $authority.Cert }}
  tls.key: {{ b64enc $authority.Key }}
{{- end }}

{{- range $wanted }}
{{- $service := print $fullname "-" .component }}
{{- $long := print $service "." $namespace }}
{{- $names := concat (list $service $long (print $long ".svc") (print $long ".svc.cluster.local") "localhost" "127.0.0.1" "::1") .extra }}
{{- $old := lookup "v1" "Secret" $namespace (print $fullname "-" .name) }}
{{- $sameNames := eq (dig "metadata" "annotations" "baton/names" "" $old) (join "," $names) }}
{{- $sameAuthority := eq (dig "data" "ca.crt" "" $old) (b64enc $authority.Cert) }}
{{- if not (and $sameNames $sameAuthority) }}
{{- $addresses := list }}
{{- $hosts := list }}
{{- range $names }}
{{- if regexMatch "^[0-9.]+$|:" . }}
{{- $addresses = append $addresses . }}
{{- else }}
{{- $hosts = append $hosts . }}
{{- end }}
{{- end }}
{{- $certificate := genSignedCert $service $addresses $hosts $days $authority }}
---
{{ include "baton.generatedSecret" (dict "root" $ "component" .component "name" .name "names" $names) }}
type: kubernetes.io/tls
data:
  ca.crt: {{ b64enc $authority.Cert }}
  tls.crt: {{ b64enc $certificate.Cert }}
  tls.key: {{ b64enc $certificate.Key }}
{{- end }}
{{- end }}
