{{- range $name, $_ := .Values.services }}
{{- $service := include "labwright.service" (list $ $name) | fromYaml }}
{{- $secrets := $.Values.secrets }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $.Release.Name }}-{{ $name }}
  labels: {{- include "labwright.labels" (list $ $name) | nindent 4 }}
spec:
  {{- if not $service.autoscaling.enabled }}
  replicas: {{ $service.replicas }}
  {{- end }}
  selector:
    matchLabels: {{- include "labwright.labels" (list $ $name) | nindent 6 }}
  template:
    metadata:
      labels: {{- include "labwright.labels" (list $ $name) | nindent 8 }}
    spec:
      {{- include "labwright.podSecurity" $ | nindent 6 }}
      terminationGracePeriodSeconds: {{ $service.graceSeconds }}
      nodeSelector: {{ toJson $service.nodeSelector }}
      tolerations: {{ toJson $service.tolerations }}
      {{- with $.Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      containers:
        - name: {{ $name }}
          image: "{{ $.Values.image.repository }}:{{ $.Values.image.tag | default $.Chart.AppVersion }}"
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          {{- include "labwright.containerSecurity" $ | nindent 10 }}
          resources: {{ toJson $service.resources }}
          command: [labwright]
          args:
            - serve
            - {{ $name }}
            - --json
            - --health=0.0.0.0:8080
            {{- with $service.slots }}
            - --slots={{ . }}
            {{- end }}
            {{- if eq $name "conductor" }}
            - --budget={{ $.Values.lab.budget }}
            - --max-job-hours={{ $.Values.lab.maxJobHours }}
            {{- range $option, $given := dict "model" $.Values.lab.models "allow" $.Values.lab.allow "allow-host" $.Values.lab.allowHosts }}
            {{- range $given }}
            - {{ printf "--%s=%s" $option . | quote }}
            {{- end }}
            {{- end }}
            {{- end }}
          {{- if not (has $name (list "conductor" "scheduler")) }}
          envFrom:
            - secretRef: {name: {{ quote $secrets.modelKeys }}}
          {{- end }}
          env:
            - {name: HOME, value: /scratch}
            - {name: TMPDIR, value: /scratch}
            - {name: LABWRIGHT_NATS, value: {{ include "labwright.natsUrl" $ | quote }}}
            - {name: LABWRIGHT_NATS_REPLICAS, value: {{ quote $.Values.nats.replicas }}}
            - {name: LABWRIGHT_NATS_CA, value: /etc/labwright/nats/ca.crt}
            - {name: LABWRIGHT_NATS_USER, value: {{ $name }}}
            - name: LABWRIGHT_NATS_PASSWORD
              valueFrom:
                secretKeyRef: {name: {{ quote $secrets.natsPasswords }}, key: NATS_PASSWORD_{{ upper $name }}}
            {{- if eq $name "scheduler" }}
            - {name: LABWRIGHT_NOMAD, value: {{ quote $.Values.nomad.launcher }}}
            - {name: LABWRIGHT_NOMAD_FOLDER, value: {{ quote $.Values.nomad.folder }}}
            - {name: LABWRIGHT_NOMAD_POOL, value: {{ quote $.Values.nomad.pool }}}
            - {name: LABWRIGHT_NOMAD_CORE_MHZ, value: {{ quote $.Values.nomad.coreMhz }}}
            - {name: NOMAD_ADDR, value: {{ quote $.Values.nomad.address }}}
            - name: NOMAD_TOKEN
              valueFrom:
                secretKeyRef: {name: {{ quote $secrets.nomad }}, key: NOMAD_TOKEN, optional: true}
            {{- if $.Values.nomad.hasCa }}
            - {name: NOMAD_CACERT, value: /etc/labwright/nomad/ca.crt}
            {{- end }}
            {{- end }}
            {{- if and (eq $name "memory") (or $.Values.qdrant.included $.Values.qdrant.url) }}
            - name: LABWRIGHT_QDRANT
              value: {{ $.Values.qdrant.url | default (printf "http://%s-qdrant:6333" $.Release.Name) | quote }}
            - name: QDRANT_API_KEY
              valueFrom:
                secretKeyRef: {name: {{ quote $secrets.qdrant }}, key: QDRANT_API_KEY, optional: true}
            {{- end }}
            {{- range $variable, $value := mergeOverwrite (deepCopy $.Values.lab.env) $service.env }}
            - {name: {{ quote $variable }}, value: {{ quote $value }}}
            {{- end }}
          ports:
            - {name: health, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 2
            failureThreshold: 90
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 25
            periodSeconds: 30
            failureThreshold: 4
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            timeoutSeconds: 5
          volumeMounts:
            - {name: scratch, mountPath: /scratch}
            - {name: nats-ca, mountPath: /etc/labwright/nats, readOnly: true}
            {{- if and (eq $name "scheduler") $.Values.nomad.hasCa }}
            - {name: nomad-ca, mountPath: /etc/labwright/nomad, readOnly: true}
            {{- end }}
            {{- range $service.volumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - {name: scratch, emptyDir: {}}
        - name: nats-ca
          secret: {secretName: {{ quote $secrets.natsTls }}, items: [{key: ca.crt, path: ca.crt}]}
        {{- if and (eq $name "scheduler") $.Values.nomad.hasCa }}
        - name: nomad-ca
          secret: {secretName: {{ quote $secrets.nomad }}, items: [{key: ca.crt, path: ca.crt}]}
        {{- end }}
        {{- range $service.volumes }}
        - {{ toJson . }}
        {{- end }}
{{- end }}
