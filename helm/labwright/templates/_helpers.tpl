{{/* The labels of one part. Takes (list $ "part"). */}}
{{- define "labwright.labels" -}}
app.kubernetes.io/name: labwright
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* A service's values over the defaults, as YAML. Takes (list $ "service"). */}}
{{- define "labwright.service" -}}
{{- $values := (first .).Values }}
{{- mergeOverwrite (deepCopy $values.serviceDefaults) (get $values.services (last .)) | toYaml }}
{{- end }}

{{- define "labwright.podSecurity" -}}
automountServiceAccountToken: false
enableServiceLinks: false  # They would set variables such as LABWRIGHT_NATS_PORT.
securityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  fsGroup: 1000
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "labwright.containerSecurity" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{- define "labwright.natsUrl" -}}
{{- if .Values.nats.included }}tls://{{ .Release.Name }}-nats:4222
{{- else }}{{ required "nats.url is required when NATS is not included" .Values.nats.url }}
{{- end }}
{{- end }}

{{- define "labwright.natsMonitor" -}}
{{- if .Values.nats.included }}{{ .Release.Name }}-nats-peers.{{ .Release.Namespace }}.svc:8222
{{- else }}{{ required "nats.monitor is required to autoscale when NATS is not included" .Values.nats.monitor }}
{{- end }}
{{- end }}
