bin=$(ls -d /usr/lib/postgresql/*/bin | tail -n 1)
if [ ! -d /tmp/postgres ]; then
  "$bin/initdb" --no-sync --auth trust --wal-segsize 1 /tmp/postgres
  echo 'host all all all trust' >>/tmp/postgres/pg_hba.conf
fi
exec "$bin/postgres" -D /tmp/postgres -k /tmp -h '*' -c shared_buffers=8MB -c fsync=off -c max_connections=200
