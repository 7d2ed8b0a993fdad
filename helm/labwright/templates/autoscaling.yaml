{{- range $name, $_ := .Values.services }}
{{- $scaling := (include "labwright.service" (list $ $name) | fromYaml).autoscaling }}
{{- if $scaling.enabled }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: {{ $.Release.Name }}-{{ $name }}
  labels: {{- include "labwright.labels" (list $ $name) | nindent 4 }}
spec:
  scaleTargetRef:
    name: {{ $.Release.Name }}-{{ $name }}
  minReplicaCount: {{ $scaling.min }}
  maxReplicaCount: {{ $scaling.max }}
  triggers:
    - type: nats-jetstream
      metadata:
        natsServerMonitoringEndpoint: {{ include "labwright.natsMonitor" $ | quote }}
        account: $G
        stream: LABWRIGHT
        consumer: lab_{{ eq $name "conductor" | ternary "driver" $name }}
        lagThreshold: {{ quote $scaling.queueDepth }}
{{- end }}
{{- end }}
