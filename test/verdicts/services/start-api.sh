mkdir -p /run/uploads
mountpoint -q /run/uploads || mount -t tmpfs -o size=16m uploads /run/uploads
echo settings >/tmp/settings.txt
exec gunicorn --bind 0.0.0.0:9000 --workers 2 --threads 8 --keep-alive 600 app:application
