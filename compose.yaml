# A team's server: see docs/guides/team.md. Secrets come from a .env file beside this one.
name: secondear

x-secondear: &secondear
  build:
    context: .
    target: app
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file:
    - path: .env # the keys of models and platforms
      required: false
  environment:
    SECONDEAR_DATABASE_URL: postgresql://secondear@database/secondear
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    SECONDEAR_TOKEN: ${SECONDEAR_TOKEN:?Set SECONDEAR_TOKEN in .env}
  volumes:
    - data:/data
    - backups:/backups

services:
  server:
    <<: *secondear
    command:
      - secondear
      - serve
      - --host=0.0.0.0
      - --workers=0
      - --public-url=https://${SECONDEAR_HOST:?Set SECONDEAR_HOST in .env}
    depends_on:
      database:
        condition: service_healthy
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8765/healthz')"]
      interval: 10s
      start_period: 2m

  worker:
    <<: *secondear
    command: [secondear, worker, "--public-url=https://${SECONDEAR_HOST}"]
    depends_on:
      server:
        condition: service_healthy

  database:
    image: postgres:15
    user: postgres
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: secondear
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the image first starts a server for its own set-up on a socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=secondear]
      interval: 5s
      start_period: 1m

  proxy:
    build:
      context: .
      target: proxy
    restart: unless-stopped
    command: [caddy, reverse-proxy, "--from=${SECONDEAR_HOST}", "--to=server:8765"]
    ports: ["80:80", "443:443"]
    volumes:
      - certificates:/data
    depends_on:
      server:
        condition: service_healthy

volumes:
  data:
  backups:
  database:
  certificates:
