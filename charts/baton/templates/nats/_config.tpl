{{- define "baton.natsConfig" -}}
{{- $name := print (include "baton.fullname" .) "-nats" }}
{{- $size := .Values.nats.storage.size }}
{{- $gibibytes := mul (regexFind "^[0-9]+" $size) (hasSuffix "Ti" $size | ternary 1024 1) -}}
server_name: $POD_NAME
port: 4222
# The monitoring pages take no credentials, so only the pod's own probes may see them.
http: "127.0.0.1:8222"

lame_duck_grace_period: "2s"
lame_duck_duration: "{{ include "baton.natsLameDuckSeconds" . }}s"

tls {
  cert_file: "/etc/nats/tls/tls.crt"
  key_file: "/etc/nats/tls/tls.key"
  timeout: 10
}

jetstream {
  store_dir: "/data"
  sync_interval: always
  max_file_store: {{ div (mul $gibibytes 1024 9) 10 }}MB
}

cluster {
  name: {{ quote $name }}
  port: 6222
  routes: [
    {{- range until 3 }}
    "tls://{{ $name }}-{{ . }}.{{ $name }}-peers:6222"
    {{- end }}
  ]
  tls {
    cert_file: "/etc/nats/tls/tls.crt"
    key_file: "/etc/nats/tls/tls.key"
    ca_file: "/etc/nats/tls/ca.crt"
    # A peer's certificate must name one of the routes. Any other from the same authority is refused.
    verify_cert_and_check_known_urls: true
    timeout: 10
  }
}

{{ .Files.Get "files/nats/users.conf" | trim }}
{{- end }}

{{/* The least that NATS takes. It is done sooner with few clients. */}}
{{- define "baton.natsLameDuckSeconds" -}}
30
{{- end }}
