{{- if .Values.nats.included }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-nats
  labels: {{- include "labwright.labels" (list $ "nats") | nindent 4 }}
data:
  users.conf: | {{- .Files.Get "files/users.conf" | nindent 4 }}
  nats.conf: |
    server_name: $POD_NAME
    port: 4222
    http_port: 8222
    max_payload: 8MB
    tls { cert_file: "/etc/nats/tls/tls.crt", key_file: "/etc/nats/tls/tls.key" }
    jetstream { store_dir: "/data", sync_interval: always }
    include users.conf
    {{- if gt (int .Values.nats.replicas) 1 }}
    cluster {
      name: labwright
      port: 6222
      no_advertise: true
      # A server of the cluster has every right, so it must show the cluster's own certificate.
      tls { cert_file: "/etc/nats/tls/tls.crt", key_file: "/etc/nats/tls/tls.key", ca_file: "/etc/nats/tls/ca.crt" }
      routes: [
        {{- range until (int .Values.nats.replicas) }}
        "nats://{{ $.Release.Name }}-nats-{{ . }}.{{ $.Release.Name }}-nats-peers:6222"
        {{- end }}
      ]
    }
    {{- end }}
{{- end }}
