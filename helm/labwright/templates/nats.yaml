{{- if .Values.nats.included }}
{{- $labels := include "labwright.labels" (list $ "nats") }}
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-nats
  labels: {{- $labels | nindent 4 }}
spec:
  type: {{ .Values.nats.serviceType }}
  {{- if ne .Values.nats.serviceType "ClusterIP" }}
  externalTrafficPolicy: Local  # So that the network policy sees the client's own address.
  {{- end }}
  selector: {{- $labels | nindent 4 }}
  ports:
    - {name: client, port: 4222}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-nats-peers
  labels: {{- $labels | nindent 4 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true  # No server is ready until they have found each other.
  selector: {{- $labels | nindent 4 }}
  ports:
    - {name: cluster, port: 6222}
    - {name: monitor, port: 8222}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ .Release.Name }}-nats
  labels: {{- $labels | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- $labels | nindent 6 }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name }}-nats
  labels: {{- $labels | nindent 4 }}
spec:
  serviceName: {{ .Release.Name }}-nats-peers
  replicas: {{ .Values.nats.replicas }}
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
      annotations:
        checksum/config: {{ include (print .Template.BasePath "/nats-config.yaml") . | sha256sum }}
    spec:
      {{- include "labwright.podSecurity" . | nindent 6 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- $labels | nindent 14 }}
      containers:
        - name: nats
          image: {{ quote .Values.nats.image }}
          {{- include "labwright.containerSecurity" . | nindent 10 }}
          resources: {{ toJson .Values.nats.resources }}
          command: [nats-server, --config, /etc/nats/config/nats.conf]
          envFrom:
            - secretRef: {name: {{ quote .Values.secrets.natsPasswords }}}
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
          ports:
            - {name: client, containerPort: 4222}
            - {name: cluster, containerPort: 6222}
            - {name: monitor, containerPort: 8222}
          startupProbe:  # A large store is checked when it opens.
            httpGet: {path: /healthz, port: monitor}
            failureThreshold: 90
          livenessProbe:
            httpGet: {path: "/healthz?js-enabled-only=true", port: monitor}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: "/healthz?js-server-only=true", port: monitor}
            timeoutSeconds: 5
          volumeMounts:
            - {name: config, mountPath: /etc/nats/config, readOnly: true}
            - {name: tls, mountPath: /etc/nats/tls, readOnly: true}
            - {name: data, mountPath: /data}
      volumes:
        - name: config
          configMap: {name: {{ .Release.Name }}-nats}
        - name: tls
          secret: {secretName: {{ quote .Values.secrets.natsTls }}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.nats.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ quote .Values.nats.storage }}}
{{- end }}
