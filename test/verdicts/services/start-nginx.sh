[ -f /tmp/key.pem ] || openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 \
  -subj /CN=stock.internal -keyout /tmp/key.pem -out /tmp/certificate.pem
cat >/tmp/nginx.conf <<CONF
daemon off;
user root;
pid /tmp/nginx.pid;
error_log /tmp/nginx.log;
events {}
http {
  access_log off;
  client_body_temp_path /tmp/body;
  proxy_temp_path /tmp/proxy;
  fastcgi_temp_path /tmp/fastcgi;
  uwsgi_temp_path /tmp/uwsgi;
  scgi_temp_path /tmp/scgi;
  keepalive_timeout 600s;
  keepalive_requests 1000000;
  server {
    listen 8080;
    listen 443 ssl;
    ssl_certificate /tmp/certificate.pem;
    ssl_certificate_key /tmp/key.pem;
    return 200 'in stock';
  }
}
CONF
exec nginx -e /tmp/nginx.log -c /tmp/nginx.conf
