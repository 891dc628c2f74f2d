options='--no-defaults --datadir=/tmp/mariadb --skip-name-resolve --innodb-log-file-size=4M --innodb-buffer-pool-size=16M'
if [ ! -d /tmp/mariadb ]; then
  # Stands in for the AWS CLI, through which mysql-pool-full reads its credentials.
  mount -t tmpfs tools /usr/local/sbin
  printf '#!/bin/sh\necho %s\n' "'{\"username\": \"app\", \"password\": \"app\"}'" >/usr/local/sbin/aws
  chmod 755 /usr/local/sbin/aws
  mariadb-install-db $options --skip-test-db
fi
echo "CREATE USER IF NOT EXISTS app IDENTIFIED BY 'app';" >/tmp/users.sql
exec mariadbd $options --user=root --socket=/tmp/mariadb.sock --pid-file=/tmp/mariadb.pid --max-connections=30 \
  --max-connect-errors=1000000 --init-file=/tmp/users.sql
