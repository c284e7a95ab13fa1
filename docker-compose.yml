# The daemon on SQLite, in relay mode. For managed mode, mount a configuration at
# /home/coordinator/.ailang/config.yaml whose `workspace` is a git URL or a mounted folder.
services:
  coordinator:
    build: .
    init: true
    restart: unless-stopped
    ports:
      - "127.0.0.1:8765:8765"
    environment:
      # If empty, a token is generated into /state/sprint-coordinator/admin.token.
      COORDINATOR_API_KEY: ${COORDINATOR_API_KEY:-}
    volumes:
      - state:/state
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request; urllib.request.urlopen("http://127.0.0.1:8765/health")
      interval: 30s

volumes:
  state:
