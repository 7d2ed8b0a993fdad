image:
  # No image is published. Build it from the Dockerfile, and push it to a registry of your own.
  repository: labwright
  tag: ""  # The chart's appVersion.
  pullPolicy: IfNotPresent
  pullSecrets: []

# The names of Secrets that you make. No key or password is ever a value of this chart.
secrets:
  natsPasswords: labwright-nats-passwords  # NATS_PASSWORD_<USER> for each user.
  natsTls: labwright-nats-tls  # ca.crt and, for the included NATS, tls.crt and tls.key.
  modelKeys: labwright-model-keys  # Such as ANTHROPIC_API_KEY. The conductor and the scheduler do not get it.
  nomad: labwright-nomad  # NOMAD_TOKEN and ca.crt, each optional.
  qdrant: labwright-qdrant  # QDRANT_API_KEY, optional.

lab:
  models: ["anthropic:claude-sonnet-5-6"]  # Each as for --model.
  budget: 25  # US dollars: each run's default, and its maximum.
  maxJobHours: 24
  allow: []  # Folders that submissions may name. Mount them with services.conductor.volumes.
  allowHosts: []
  env: {}  # For every service, such as LABWRIGHT_RATE_LIMITS or OTEL_EXPORTER_OTLP_ENDPOINT.

nomad:
  address: https://nomad.example:4646
  launcher: raw_exec:/opt/labwright/bin/labwright  # Or docker:IMAGE.
  folder: /var/lib/labwright  # On each node.
  pool: default
  coreMhz: 2000  # What a job asks of Nomad for each core.
  hasCa: false  # Whether secrets.nomad has a ca.crt.

# Each service gets these, unless it has a key of the same name.
serviceDefaults:
  replicas: 1
  resources:
    requests: {cpu: 100m, memory: 384Mi}
    limits: {memory: 2Gi}
  graceSeconds: 900  # For the model calls in flight to be recorded.
  autoscaling:  # Needs KEDA.
    enabled: false
    min: 1
    max: 8
    queueDepth: 16  # Open steps for each replica.
  env: {}
  volumes: []
  volumeMounts: []
  nodeSelector: {}
  tolerations: []

services:
  conductor: {}
  ideation: {}
  coding: {}
  critic: {}
  ablation: {}
  review: {}
  writer:
    autoscaling: {queueDepth: 4}
  audit: {}
  memory: {}
  scheduler:
    autoscaling: {queueDepth: 128}

nats:
  included: true
  url: ""  # If not included: tls://host:4222, or several with commas.
  monitor: ""  # If not included, for autoscaling: host:8222.
  replicas: 3  # The copies of each stream, and the number of included servers.
  image: nats:2.10.27-alpine
  storage: 50Gi
  storageClass: ""
  serviceType: ClusterIP  # Nomad's nodes and your users must be able to reach it.
  resources:
    requests: {cpu: 500m, memory: 1Gi}
    limits: {memory: 4Gi}

qdrant:
  included: false  # With neither this nor a url, each memory replica holds its own index.
  url: ""
  image: qdrant/qdrant:v1.16.0-unprivileged
  resources:
    requests: {cpu: 100m, memory: 512Mi}
    limits: {memory: 2Gi}

networkPolicy:
  enabled: true
  natsClients: []  # Peers that may reach the included NATS, such as [{ipBlock: {cidr: 10.1.0.0/16}}].
  kedaNamespace: keda
