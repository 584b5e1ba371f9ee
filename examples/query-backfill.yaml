# Loads old rows in time windows. To list the windows: scripts/espelho run examples/query-backfill.yaml --dry-run
name: erp-history

source:
  type: query
  url: "jdbc:sqlserver://erp-db;databaseName=erp"
  user: replicator
  password: ${env:ERP_PASSWORD}

target:
  host: replica-db
  database: replica
  user: replicator
  password: ${env:REPLICA_PASSWORD}

tables:
  # A backfill neither reads nor moves the saved watermark.
  - source_schema: dbo
    source_table: orders
    primary_key: order_id
    watermark_columns: [updated_at]
    execution:
      window:
        column: updated_at
        start: "2025-01-01T00:00:00Z"
        end: "2026-01-01T00:00:00Z"
        interval: 1 day
        label_format: "%Y-%m-%d"

  # A catch-up advances the saved watermark, so later runs continue from its end.
  - source_schema: dbo
    source_table: events
    primary_key: event_id
    mode: append
    watermark_columns: [created_at]
    execution:
      catchup: {start: "2026-01-01T00:00:00Z", interval: 6 hours}
