"""Usage: client.py URL pooled|unpooled LOG. Sends 20 requests a second until SIGTERM, and logs each as a JSON line."""
import json
import signal
import sys
import threading
import time

import urllib3

url, mode, log_path = sys.argv[1:]
pool = urllib3.PoolManager(maxsize=32, retries=False, timeout=1)
stopped = threading.Event()
signal.signal(signal.SIGTERM, lambda *_: stopped.set())
log = open(log_path, "w", buffering=1)


def send_request():
    started_at = time.time()
    try:
        response = pool.request("GET", url, headers={} if mode == "pooled" else {"Connection": "close"})
        is_degraded = "X-Degraded" in response.headers or response.headers.get("X-Retries", "0") != "0"
        result = {"status": response.status, "degraded": is_degraded}
    except Exception as error:
        result = {"error": type(error).__name__}
    log.write(json.dumps({"startedAt": started_at * 1000, "latencyMs": (time.time() - started_at) * 1000, **result}) + "\n")


while not stopped.wait(0.05):
    threading.Thread(target=send_request).start()
