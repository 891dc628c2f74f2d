id: api-survives-a-frozen-inventory
target: { app: inventory, instance: 1 }
faults:
  - { type: process-pause, args: { port: 9001, duration: 10s } }
traffic:
  requests: ["http://api.internal:9000/products/1"]
