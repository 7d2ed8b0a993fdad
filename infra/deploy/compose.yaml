# A lab on one server, whose jobs go to a Nomad agent. docs/deployment.md has the steps.
name: labwright

x-connection: &connection
  LABWRIGHT_NATS: tls://nats:4222
  LABWRIGHT_NATS_CA: /etc/labwright/nats/ca.crt

x-service: &service
  image: labwright:0.1.0
  restart: unless-stopped
  depends_on: [nats]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 15m  # For the model calls in flight to be recorded.
  volumes:
    - ./secrets/ca.crt:/etc/labwright/nats/ca.crt:ro
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8080/readyz')"]

x-thinker: &thinker
  <<: *service
  env_file: [./secrets/models.env]

services:
  nats:
    image: nats:2.10.27-alpine
    restart: unless-stopped
    command: [nats-server, --config, /etc/nats/config/nats.conf]
    env_file: [./secrets/passwords.env]
    ports: ["${NATS_ADDRESS:-127.0.0.1}:4222:4222"]
    volumes:
      - ./nats.conf:/etc/nats/config/nats.conf:ro
      - ../../helm/labwright/files/users.conf:/etc/nats/config/users.conf:ro
      - ./secrets/tls.crt:/etc/nats/tls/tls.crt:ro
      - ./secrets/tls.key:/etc/nats/tls/tls.key:ro
      - log:/data
  conductor:
    <<: *service
    command: [serve, conductor, --json, --health=8080, "--model=${MODEL:?}", "--budget=${BUDGET:-25}"]
    environment:
      <<: *connection
      LABWRIGHT_NATS_USER: conductor
      LABWRIGHT_NATS_PASSWORD: ${NATS_PASSWORD_CONDUCTOR:?}
  ideation:
    <<: *thinker
    command: [serve, ideation, --json, --health=8080]
    environment:
      <<: *connection
      LABWRIGHT_NATS_USER: ideation
      LABWRIGHT_NATS_PASSWORD: ${NATS_PASSWORD_IDEATION:?}
  coding:
    <<: *thinker
    command: [serve, coding, --json, --health=8080]
    environment:
      <<: *connection
      LABWRIGHT_NATS_USER: coding
      LABWRIGHT_NATS_PASSWORD: ${NATS_PASSWORD_CODING:?}
  critic:
    <<: *thinker
    command: [serve, critic, --json, --health=8080]
    environment:
      <<: *connection
      LABWRIGHT_NATS_USER: critic
      LABWRIGHT_NATS_PASSWORD: ${NATS_PASSWORD_CRITIC:?}
  ablation:
    <<: *thinker
    command: [serve, ablation, --json, --health=8080]
    environment:
      <<: *connection
      LABWRIGHT_NATS_USER: ablation
      LABWRIGHT_NATS_PASSWORD: ${NATS_PASSWORD_ABLATION:?}
  review:
    <<: *thinker
    command: [serve, review, --json, --health=8080]
    environment:
      <<: *connection
      LABWRIGHT_NATS_USER: review
      LABWRIGHT_NATS_PASSWORD: ${NATS_PASSWORD_REVIEW:?}
  writer:
    <<: *thinker
    command: [serve, writer, --json, --health=8080]
    environment:
      <<: *connection
      LABWRIGHT_NATS_USER: writer
      LABWRIGHT_NATS_PASSWORD: ${NATS_PASSWORD_WRITER:?}
  audit:
    <<: *thinker
    command: [serve, audit, --json, --health=8080]
    environment:
      <<: *connection
      LABWRIGHT_NATS_USER: audit
      LABWRIGHT_NATS_PASSWORD: ${NATS_PASSWORD_AUDIT:?}
  memory:
    <<: *thinker
    command: [serve, memory, --json, --health=8080]
    environment:
      <<: *connection
      LABWRIGHT_NATS_USER: memory
      LABWRIGHT_NATS_PASSWORD: ${NATS_PASSWORD_MEMORY:?}
  scheduler:
    <<: *service
    command: [serve, scheduler, --json, --health=8080]
    environment:
      <<: *connection
      LABWRIGHT_NATS_USER: scheduler
      LABWRIGHT_NATS_PASSWORD: ${NATS_PASSWORD_SCHEDULER:?}
      LABWRIGHT_NOMAD: ${LABWRIGHT_NOMAD:-raw_exec:/opt/labwright/bin/labwright}
      NOMAD_ADDR: ${NOMAD_ADDR:?}
      NOMAD_TOKEN: ${NOMAD_TOKEN:-}

volumes:
  log:
