page: oncall
channels:
  oncall: { slack: /squall/oncall-webhook }
metrics:
  orders-error-rate: { namespace: Shop, name: Errors, dimensions: { Service: orders }, stat: Average }
databases:
  # Listing a database opts it in. The parameter holds {"username": "...", "password": "..."}.
  orders-write: { host: orders-db.internal, credentials: /squall/orders-db }
