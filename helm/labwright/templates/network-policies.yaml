{{- if .Values.networkPolicy.enabled }}
# Nothing may connect to any pod, except as below. The services only connect out.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ .Release.Name }}-closed
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: labwright
      app.kubernetes.io/instance: {{ quote .Release.Name }}
  policyTypes: [Ingress]
{{- if .Values.nats.included }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ .Release.Name }}-nats
spec:
  podSelector:
    matchLabels: {{- include "labwright.labels" (list $ "nats") | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 4222}]
      from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: labwright
              app.kubernetes.io/instance: {{ quote .Release.Name }}
        {{- range .Values.networkPolicy.natsClients }}
        - {{ toJson . }}
        {{- end }}
    - ports: [{port: 6222}]
      from:
        - podSelector:
            matchLabels: {{- include "labwright.labels" (list $ "nats") | nindent 14 }}
    - ports: [{port: 8222}]
      from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: {{ quote .Values.networkPolicy.kedaNamespace }}}
{{- end }}
{{- if .Values.qdrant.included }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ .Release.Name }}-qdrant
spec:
  podSelector:
    matchLabels: {{- include "labwright.labels" (list $ "qdrant") | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: 6333}]
      from:
        - podSelector:
            matchLabels: {{- include "labwright.labels" (list $ "memory") | nindent 14 }}
{{- end }}
{{- end }}
