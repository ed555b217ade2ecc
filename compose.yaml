# A cluster on one machine. docs/deployment.md says what goes in .env.
name: konektor

x-konektor: &konektor
  build: .
  restart: unless-stopped
  init: true
  stop_grace_period: 40s # Longer than it takes to drain.
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file: .env
  environment:
    DATABASE_URL: postgres://konektor:${POSTGRES_PASSWORD:?Set it in .env}@postgres/konektor
    REDIS_URL: redis://redis:6379/0
    KONEKTOR_SECRET_KEY: ${KONEKTOR_SECRET_KEY:?Set it in .env}
    KONEKTOR_ENCRYPTION_KEYS: ${KONEKTOR_ENCRYPTION_KEYS:?Set it in .env}
    KONEKTOR_LOG_FORMAT: ${KONEKTOR_LOG_FORMAT:-json}
    # A proxy on this machine arrives from the network's gateway.
    KONEKTOR_TRUSTED_PROXIES: ${KONEKTOR_TRUSTED_PROXIES:-172.29.87.1}
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }

services:
  web:
    <<: *konektor
    command: [serve, --host, 0.0.0.0, --port, "8000", --no-worker]
    ports: ["127.0.0.1:8000:8000"]

  worker:
    <<: *konektor
    command: [worker, --host, 0.0.0.0, --port, "8000"]

  postgres:
    image: postgres:15-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_USER: konektor
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, konektor]
      interval: 5s
      retries: 12

  redis:
    image: redis:7-bookworm
    restart: unless-stopped
    command: [redis-server, --save, ""] # It holds nothing that must last.
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  postgres:

networks:
  default:
    ipam:
      config:
        - { subnet: 172.29.87.0/24, gateway: 172.29.87.1 }
