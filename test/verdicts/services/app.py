"""GET /DEPENDENCY calls that dependency through its usual client library.

Options in the query: `unpooled` opens a new connection, `retry` tries up to six times, and `fallback` uses a short
timeout and responds 200 with an X-Degraded header when the call fails.
"""
import os
import queue
import select
import ssl
import tempfile

import psycopg2
import pymysql
import redis
import urllib3

urllib3.disable_warnings()
# The dependency's certificate is self-signed, and loading the system's CAs for each connection would overload the host.
HTTP_OPTIONS = {"retries": False, "cert_reqs": "CERT_NONE", "ca_certs": None, "ssl_context": ssl._create_unverified_context()}
idle_postgres_connections = queue.LifoQueue()
http_pool = urllib3.PoolManager(maxsize=8, **HTTP_OPTIONS)
redis_pools = {}


def query_postgres(is_pooled, timeout):
    def wait_until_ready():
        while (state := connection.poll()) != psycopg2.extensions.POLL_OK:
            readers, writers = ([connection], []) if state == psycopg2.extensions.POLL_READ else ([], [connection])
            if not any(select.select(readers, writers, [], timeout)):
                raise TimeoutError("PostgreSQL")

    try:
        connection = (idle_postgres_connections if is_pooled else queue.Queue()).get_nowait()
    except queue.Empty:
        connection = psycopg2.connect(host="db.internal", user="postgres", sslmode="disable", gssencmode="disable", async_=True)
    try:
        wait_until_ready()
        cursor = connection.cursor()
        cursor.execute("SELECT 1")
        wait_until_ready()
    except Exception:
        connection.close()
        raise
    if is_pooled:
        idle_postgres_connections.put(connection)
    else:
        connection.close()


def query_redis(is_pooled, timeout):
    client = redis.Redis("cache.internal", socket_timeout=timeout, socket_connect_timeout=timeout)
    (redis_pools.setdefault(timeout, client) if is_pooled else client).get("key")


def query_mariadb(_is_pooled, timeout):
    pymysql.connect(host="ledger.internal", user="app", password="app", connect_timeout=timeout, read_timeout=timeout).close()


def create_http_call(url, expected_body):
    def call(is_pooled, timeout):
        pool = http_pool if is_pooled else urllib3.PoolManager(**HTTP_OPTIONS)
        response = pool.request("GET", url, timeout=timeout)
        if response.status != 200 or expected_body not in response.data:
            raise RuntimeError(f"status {response.status}")

    return call


def read_file(_is_pooled, _timeout):
    with open("/tmp/settings.txt") as file:
        file.read()


def write_file(_is_pooled, _timeout):
    with tempfile.TemporaryFile(dir="/run/uploads", buffering=0) as file:
        if os.write(file.fileno(), bytes(65536)) < 65536:
            raise OSError("short write")


CALLS = {
    "/health": lambda *_: None,
    "/home": lambda *_: None,
    "/postgres": query_postgres,
    "/redis": query_redis,
    "/mariadb": query_mariadb,
    "/http": create_http_call("http://stock.internal:8080/stock", b"in stock"),
    "/https": create_http_call("https://stock.internal/stock", b"in stock"),
    "/java": create_http_call("http://catalog.internal:8000/item.txt", b"item"),
    "/read": read_file,
    "/write": write_file,
}


def application(environ, start_response):
    options = environ["QUERY_STRING"].split("&")
    status, headers = "500 Internal Server Error", [("Content-Length", "2")]
    for _ in range(6 if "retry" in options else 1):
        try:
            CALLS[environ["PATH_INFO"]]("unpooled" not in options, 0.25 if "fallback" in options else 2)
            status = "200 OK"
            break
        except Exception as error:
            headers.append(("X-Degraded", type(error).__name__))
    start_response("200 OK" if "fallback" in options else status, headers)
    return [b"ok"]
