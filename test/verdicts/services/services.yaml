# haproxy -> gunicorn -> PostgreSQL, Redis, nginx (HTTP and HTTPS), MariaDB and the JDK's web server.
services:
  lb: { command: exec haproxy -db -f haproxy.cfg, port: 80 }
  api:
    command: sh start-api.sh
    replicas: 3
    port: 9000
    env: { PYTHONDONTWRITEBYTECODE: "1" }
  db: { command: sh start-postgres.sh, port: 5432, user: postgres }
  cache: { command: exec redis-server --protected-mode no --save "" --dir /tmp, port: 6379 }
  stock: { command: sh start-nginx.sh, port: 443 }
  catalog: { command: sh start-jwebserver.sh, port: 8000 }
  ledger: { command: sh start-mariadb.sh, port: 3306 }
  client: { command: exec sleep infinity }
