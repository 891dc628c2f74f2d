# squall sandbox up --services examples/services/services.yaml
services:
  api:
    command: node api.js
    replicas: 3
    port: 9000
    env: { INVENTORY_URL: "http://inventory.internal:9001" }
  inventory:
    command: node inventory.js
    port: 9001
