# The demo shop, which "squall sandbox up" runs unless it is given --services.
x-env: &env # Small heaps and no helper threads, because a sandbox runs many of these processes.
  NODE_OPTIONS: --max-semi-space-size=1 --v8-pool-size=1

services:
  orders:
    command: exec "$SQUALL_NODE" "$SQUALL_PACKAGE/dist/sandbox/shop.js" orders
    replicas: 4
    port: 8080
    sidecars:
      pricing:
        command: exec "$SQUALL_NODE" "$SQUALL_PACKAGE/dist/sandbox/shop.js" pricing
        port: 8081
    disk: 64MiB
    env: *env
    relocatable: true

  front-door:
    command: exec "$SQUALL_NODE" "$SQUALL_PACKAGE/dist/sandbox/shop.js" front
    port: 80
    managed: true
    alias: orders
    env: *env
    relocatable: true

  stock:
    command: exec "$SQUALL_NODE" "$SQUALL_PACKAGE/dist/sandbox/shop.js" stock
    port: 80
    managed: true
    env: *env
    relocatable: true
