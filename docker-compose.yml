# `docker compose up`, then open the link that `web` prints. docs/hosting.md covers HTTPS and the variables.

x-longtale: &longtale
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  networks: [outside, inside]
  volumes:
    - data:/data
    - secrets:/secrets:ro
  environment:
    DATABASE_URL: postgres://longtale@postgres:5432/longtale
    LONGTALE_DATABASE_PASSWORD_FILE: /secrets/database
    REDIS_URL: redis://redis:6379/0
    LONGTALE_URL: ${LONGTALE_URL:-}
    LONGTALE_HOSTS: ${LONGTALE_HOSTS:-}
    # A proxy on the host arrives from Docker's own network.
    LONGTALE_PROXIES: ${LONGTALE_PROXIES:-172.16.0.0/12}
    LONGTALE_LOG_LEVEL: ${LONGTALE_LOG_LEVEL:-}
    LONGTALE_EMBEDDING_MODEL: ${LONGTALE_EMBEDDING_MODEL:-}
  depends_on:
    prepare: { condition: service_completed_successfully }
    redis: { condition: service_healthy }

x-checked: &checked
  interval: 10s
  timeout: 5s
  retries: 6
  start_period: 60s

services:
  web:
    <<: *longtale
    command: [longtale, --host, 0.0.0.0, --port, "8000", --no-browser, --workers, "${WEB_WORKERS:-1}"]
    ports: ["${PUBLISH:-127.0.0.1:8000}:8000"]
    healthcheck:
      <<: *checked
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]

  worker:
    <<: *longtale
    command: [longtale, worker]
    healthcheck:
      <<: *checked
      test: [CMD-SHELL, "find /data/worker.alive -mmin -1 | grep -q ."]

  beat:
    <<: *longtale
    command: [longtale, beat]
    healthcheck:
      <<: *checked
      test: [CMD-SHELL, "find /data/beat.alive -mmin -1 | grep -q ."]

  # Runs once before the others: the site's secrets, migrations and static files.
  prepare:
    <<: *longtale
    command: [longtale, prepare]
    restart: "no"
    depends_on:
      postgres: { condition: service_healthy }

  # Runs before PostgreSQL, so that no default password ever exists.
  password:
    build: .
    command: [longtale, makesecret, /secrets/database]
    network_mode: none
    volumes:
      - secrets:/secrets

  postgres:
    image: postgres:15-alpine
    restart: unless-stopped
    networks: [inside]
    volumes:
      - database:/var/lib/postgresql/data
      - secrets:/secrets:ro
    environment:
      POSTGRES_USER: longtale
      POSTGRES_DB: longtale
      POSTGRES_PASSWORD_FILE: /secrets/database
    depends_on:
      password: { condition: service_completed_successfully }
    healthcheck:
      <<: *checked
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, longtale]

  # It carries only passing messages, so it keeps nothing on disk.
  redis:
    image: redis:7-alpine
    command: [redis-server, --port, "6379", --save, "", --appendonly, "no"]
    restart: unless-stopped
    networks: [inside]
    healthcheck:
      <<: *checked
      test: [CMD, redis-cli, -p, "6379", ping]

networks:
  outside: {}
  inside:
    internal: true

volumes:
  data: {}
  database: {}
  secrets: {}
