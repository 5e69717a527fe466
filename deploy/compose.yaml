# PostgreSQL and two servers behind http://127.0.0.1:9000. `make up` writes .env, and starts this.
# Any other setting of the servers' goes into .env too.
#
# Docker's default profiles deny user namespaces, so agents are confined by Landlock, which takes
# Linux 6.7. compose.bubblewrap.yaml is for bubblewrap.
name: agent-sandbox

x-server: &server
  build: {context: .., dockerfile: deploy/Containerfile}
  env_file: [{path: .env, required: false}]
  environment:
    ABX_SERVER_TOKEN: ${ABX_SERVER_TOKEN:?run make up, which generates one}
    ABX_AGENTS_DATABASE_URL: postgresql://agents:${POSTGRES_PASSWORD}@postgres/agents
    ABX_SERVER_DRAIN_TIMEOUT: "120"
    ABX_AGENTS_MAX_MEMORY_BYTES: ${ABX_AGENTS_MAX_MEMORY_BYTES:-3221225472}
    OPENAI_API_KEY:
    OPENAI_BASE_URL:
    OPENAI_MODEL:
  stop_grace_period: 135s # the drain, and the 10 s of the stop after it
  volumes: ["state:/var/lib/agent-sandbox"]
  tmpfs: [/tmp]
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  mem_limit: ${SERVER_MEMORY:-8g}
  pids_limit: 16384
  healthcheck:
    test: [CMD, curl, --fail, --silent, --noproxy, "*", "http://127.0.0.1:9000/health"]
    interval: 5s
    start_period: 60s
  depends_on:
    postgres: {condition: service_healthy}
  restart: unless-stopped

services:
  server-1: *server
  server-2: *server

  postgres:
    image: docker.io/library/postgres:17
    environment:
      POSTGRES_USER: agents
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run make up, which generates one}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, which the image's temporary server does not listen on during the first start.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, agents]
      interval: 2s
      start_period: 60s
    restart: unless-stopped

  proxy:
    image: docker.io/library/caddy:2
    ports: ["${LISTEN:-127.0.0.1:9000}:9000"]
    volumes: ["./Caddyfile:/etc/caddy/Caddyfile:ro,z"]
    cap_drop: [ALL]
    cap_add: [NET_BIND_SERVICE] # the image's program has it as a file capability
    depends_on:
      server-1: {condition: service_healthy}
      server-2: {condition: service_healthy}
    restart: unless-stopped

volumes:
  state:
  database:
