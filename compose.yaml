# Two replicas of the example law firm, at 127.0.0.1:8081 and :8082. See docs/install.md.
name: ontogate

x-ontogate: &ontogate
  build: .
  volumes:
    - ./domains/legal:/workspace/domains/legal:ro
    - backups:/backups
  environment:
    ONTOGATE_STATE: postgres://ontogate@postgres/ontogate
    LEGAL_PRIMARY_URL: postgres://ontogate@postgres/ontogate
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?choose a password for PostgreSQL}
    LEGAL_DOCUMENTS_URL: mongodb://mongo/legal?replicaSet=rs0
    ONTOGATE_URL: http://127.0.0.1:8081
    ONTOGATE_BACKUP_ENABLED: "true"
    ONTOGATE_BACKUP_DIR: /backups

x-replica: &replica
  <<: *ontogate
  restart: unless-stopped
  stop_grace_period: 2m
  depends_on:
    seed: {condition: service_completed_successfully}

services:
  one:
    <<: *replica
    ports: ["127.0.0.1:8081:8080"]
  two:
    <<: *replica
    ports: ["127.0.0.1:8082:8080"]

  install:
    <<: *ontogate
    command: [provision, install, legal]
    depends_on:
      postgres: {condition: service_healthy}
      mongo: {condition: service_healthy}
  seed:
    <<: *ontogate
    command: [provision, seed, legal]
    depends_on:
      install: {condition: service_completed_successfully}

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment: {POSTGRES_USER: ontogate, POSTGRES_PASSWORD: *password}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, ontogate]
      interval: 2s
      retries: 30

  # Transactions need a replica set, which the health check sets up. It has no login, and no port outside this network.
  mongo:
    image: mongo:8
    restart: unless-stopped
    command: [--replSet, rs0, --bind_ip_all]
    volumes: [mongo:/data/db]
    healthcheck:
      test:
        - CMD
        - mongosh
        - --quiet
        - --eval
        - |
          try { rs.status() } catch { rs.initiate({_id: "rs0", members: [{_id: 0, host: "mongo:27017"}]}) }
          quit(db.hello().isWritablePrimary ? 0 : 1)
      interval: 5s
      retries: 30

volumes: {postgres: {}, mongo: {}, backups: {}}
