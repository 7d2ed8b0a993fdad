{{- if .Values.qdrant.included }}
{{- $labels := include "labwright.labels" (list $ "qdrant") }}
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-qdrant
  labels: {{- $labels | nindent 4 }}
spec:
  selector: {{- $labels | nindent 4 }}
  ports:
    - {name: http, port: 6333}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-qdrant
  labels: {{- $labels | nindent 4 }}
spec:
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
    spec:
      {{- include "labwright.podSecurity" . | nindent 6 }}
      containers:
        - name: qdrant
          image: {{ quote .Values.qdrant.image }}
          {{- include "labwright.containerSecurity" . | nindent 10 }}
          resources: {{ toJson .Values.qdrant.resources }}
          env:
            - {name: QDRANT__TELEMETRY_DISABLED, value: "true"}
            - {name: QDRANT__STORAGE__SNAPSHOTS_PATH, value: /qdrant/storage/snapshots}
            - {name: QDRANT_INIT_FILE_PATH, value: /qdrant/storage/initialized}
            - name: QDRANT__SERVICE__API_KEY
              valueFrom:
                secretKeyRef: {name: {{ quote .Values.secrets.qdrant }}, key: QDRANT_API_KEY, optional: true}
          ports:
            - {name: http, containerPort: 6333}
          livenessProbe:
            httpGet: {path: /livez, port: http}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
          volumeMounts:
            - {name: storage, mountPath: /qdrant/storage}
      volumes:
        - {name: storage, emptyDir: {}}  # The index is made again from the log.
{{- end }}
