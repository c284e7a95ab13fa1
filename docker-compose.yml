# docker compose up                   the daemon on SQLite
# docker compose up api worker        the profile `postgres`: an API process and two workers
#
# Put config.yaml in the folder that AILANG_CONFIG_DIR names. With none, the daemon is a relay.
# Its `workspace` must be a git URL, or be left to the `forge`: no checkout is mounted.
x-service: &service
  build: .
  init: true
  restart: unless-stopped
  # A stop puts the running agents' work on their branches.
  stop_grace_period: 2m

x-config: &config ${AILANG_CONFIG_DIR:-./.ailang}:/home/coordinator/.ailang:ro

x-serving: &serving
  <<: *service
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - import urllib.request; urllib.request.urlopen("http://127.0.0.1:8765/health")
    interval: 30s

# A variable with no value is passed on if it is set, in your shell or in .env. Add those that your
# `token_env`, `webhook_secret_env`, `api_key_env`, `env` and `notify` name.
x-forge: &forge
  GITHUB_TOKEN:
  GITEA_TOKEN:
  WEBHOOK_SECRET:
  GITHUB_WEBHOOK_SECRET:
  GITEA_WEBHOOK_SECRET:

# Only for the services that run agents.
x-models: &models
  ANTHROPIC_API_KEY:
  ANTHROPIC_AUTH_TOKEN:
  ANTHROPIC_BASE_URL:
  CLAUDE_CODE_OAUTH_TOKEN:
  CODEX_API_KEY:
  OPENAI_API_KEY:
  OPENAI_BASE_URL:
  GEMINI_API_KEY:
  GOOGLE_API_KEY:
  GOOGLE_GENERATIVE_AI_API_KEY:
  OPENCODE_API_KEY:
  OPENROUTER_API_KEY:

x-shared: &shared
  profiles: [postgres]
  environment: &database
    <<: *forge
    AILANG_DATABASE_URL: postgresql://coordinator@postgres/coordinator
    PGPASSWORD: ${POSTGRES_PASSWORD:-}
    COORDINATOR_API_KEY: ${COORDINATOR_API_KEY:-}
  depends_on:
    postgres:
      condition: service_healthy

services:
  coordinator:
    <<: *serving
    ports: ["127.0.0.1:8765:8765"]
    environment:
      <<: [*forge, *models]
      # If empty, a token is generated into /state/sprint-coordinator/admin.token.
      COORDINATOR_API_KEY: ${COORDINATOR_API_KEY:-}
    volumes: [*config, "state:/state"]

  api:
    <<: [*serving, *shared]
    command: ailang coordinator start --host 0.0.0.0 --workers 0 --log-format json
    ports: ["127.0.0.1:8766:8765"]
    volumes: [*config, "api-state:/state"]

  worker:
    <<: [*service, *shared]
    command: ailang coordinator worker --log-format json
    environment:
      <<: [*database, *models]
    deploy:
      replicas: 2
    volumes: [*config]

  postgres:
    image: postgres:17
    profiles: [postgres]
    restart: unless-stopped
    environment:
      POSTGRES_USER: coordinator
      # PostgreSQL refuses to start until this is set.
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, coordinator]
      interval: 5s

volumes:
  state:
  api-state:
  postgres:
