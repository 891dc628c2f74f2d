mkdir -p /tmp/catalog
echo item >/tmp/catalog/item.txt
exec java -Xmx64m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Dsun.net.httpserver.nodelay=true -m jdk.httpserver -b 0.0.0.0 -d /tmp/catalog -o none
