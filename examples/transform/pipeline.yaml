# Writes orders with nested lines to two tables. From the project's root, after mvn package:
#
#   javac -cp target/espelho.jar -d target/transform examples/transform/OrdersWithLines.java
#   jar cf target/transform.jar -C target/transform . -C examples/transform META-INF
#   scripts/espelho run examples/transform/pipeline.yaml
name: orders

source:
  type: kafka
  bootstrap_servers: localhost:9092
  topics: [orders]
  format: custom
  transform:
    plugin: orders-with-lines
    jar: target/transform.jar
    options: {schema: shop}

target:
  host: localhost
  database: replica
  user: replicator
  password: ${env:REPLICA_PASSWORD}

tables:
  - {source_schema: shop, source_table: orders, primary_key: id, target_table: orders}
  - source_schema: shop
    source_table: order_lines
    primary_key: order_id, line
    target_table: order_lines
