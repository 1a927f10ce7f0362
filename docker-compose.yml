# docker compose up                   joinwatch and PostgreSQL; see docs/guides/deployment.md
# docker compose --profile demo up    the demo alone, which needs no settings
name: joinwatch

x-hardened: &hardened
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  ports: ["127.0.0.1:8080:8080"]
  stop_grace_period: 45s

x-healthcheck: &healthcheck
  test:
    - CMD
    - python
    - -c
    - >-
      import http.client as h, sys; c = h.HTTPConnection('127.0.0.1', 8080, timeout=4);
      c.request('GET', '/healthz'); sys.exit(c.getresponse().status != 200)
  interval: 15s
  timeout: 5s

services:
  joinwatch:
    <<: *hardened
    # The empty profile is the one in force when none is named.
    profiles: ["", production]
    build: {context: ., target: service}
    # A missing file stops this service alone. ${NAME:?} would stop the demo too.
    env_file: .env
    environment:
      JOINWATCH_DATABASE: postgresql://joinwatch@postgres/joinwatch
      PGPASSWORD: ${POSTGRES_PASSWORD:-}
      JOINWATCH_KUBECONFIG: /etc/joinwatch/kubeconfig
      JOINWATCH_SIGNING_KEY: /keys/signing-key.pem
      # Each target is off until .env sets it; see docs/guides/notifications.md.
      JOINWATCH_ALERTMANAGER: ${JOINWATCH_ALERTMANAGER:-}
      JOINWATCH_SLACK_WEBHOOK: ${JOINWATCH_SLACK_WEBHOOK:-}
      JOINWATCH_WEBHOOK: ${JOINWATCH_WEBHOOK:-}
      JOINWATCH_WEBHOOK_SECRET: ${JOINWATCH_WEBHOOK_SECRET:-}
      JOINWATCH_EXTERNAL_URL: ${JOINWATCH_EXTERNAL_URL:-}
      # See docs/guides/kubelet-probe.md. For a CA of your own, put it in the folder that is mounted
      # below, and JOINWATCH_KUBELET_CA=/etc/joinwatch/kubelet-ca.pem in .env.
      JOINWATCH_PROBE_KUBELETS: ${JOINWATCH_PROBE_KUBELETS:-false}
    read_only: true
    tmpfs: [/tmp]
    volumes:
      - type: bind
        source: ${CONFIG_FOLDER:-~/.config/joinwatch/compose}
        target: /etc/joinwatch
        read_only: true
        bind: {create_host_path: false}
      - signing-key:/keys
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      <<: *healthcheck
      start_period: 60s
    restart: unless-stopped

  postgres:
    profiles: ["", production]
    image: postgres:18
    environment:
      POSTGRES_USER: joinwatch
      # The image refuses to create a database with an empty password, and says so.
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}
    volumes: ["history:/var/lib/postgresql"]
    healthcheck:
      # Over TCP: the server that runs during the first setup listens on a socket only.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=joinwatch]
      interval: 5s
      timeout: 5s
      retries: 12
    restart: unless-stopped

  demo:
    <<: *hardened
    profiles: [demo]
    build: {context: ., target: demo}
    volumes: ["demo-programs:/cache"]
    healthcheck:
      <<: *healthcheck
      # The first start downloads a control plane.
      start_period: 10m

volumes:
  history:
  signing-key:
  demo-programs:
