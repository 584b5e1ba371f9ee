package espelho.source.sqlserver;

import espelho.lab.sqlserver.SqlServerStandIn;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Properties;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.cdc.connectors.sqlserver.source.SqlServerSourceBuilder;
import org.apache.flink.cdc.debezium.DebeziumDeserializationSchema;
import org.apache.flink.util.Collector;
import org.apache.kafka.connect.data.Field;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.source.SourceRecord;

/** Flink CDC as it ships, feeding a map of rows by their first column. */
final class StockCdcSource implements AutoCloseable {

  record Event(String op, Map<String, Object> row) {}

  final Map<Object, Map<String, Object>> rows = new HashMap<>();
  final Source<Event, ?, ?> source;
  SourceDriver<Event, ?, ?> driver;

  StockCdcSource(SqlServerStandIn server, String database, int chunkRows, String... tables) {
    Properties debezium = new Properties();
    debezium.put("database.encrypt", "false");
    debezium.put("poll.interval.ms", "10");
    debezium.put("max.batch.size", "3");
    debezium.put("tombstones.on.delete", "false");
    source =
        new SqlServerSourceBuilder<Event>()
            .hostname(SqlServerStandIn.HOST)
            .port(server.port())
            .username(SqlServerStandIn.USER)
            .password(SqlServerStandIn.PASSWORD)
            .databaseList(database)
            .tableList(tables)
            .splitSize(chunkRows)
            .debeziumProperties(debezium)
            .deserializer(new AsEvents())
            .build();
  }

  /** From the last checkpoint, if there is one. */
  StockCdcSource start() throws Exception {
    SourceDriver.Saved saved = driver == null ? null : driver.lastSaved();
    close();
    driver = new SourceDriver<>(source, 1, saved, events -> events.forEach(this::apply));
    return this;
  }

  void runUntilItHas(Object key) {
    driver.runUntil(() -> rows.containsKey(key));
  }

  @Override
  public void close() throws Exception {
    if (driver != null) {
      driver.close();
    }
  }

  private void apply(Event event) {
    Object key = event.row().values().iterator().next();
    if (event.op().equals("d")) {
      rows.remove(key);
    } else {
      rows.put(key, event.row());
    }
  }

  private static final class AsEvents implements DebeziumDeserializationSchema<Event> {
    private static final long serialVersionUID = 1L;

    @Override
    public void deserialize(SourceRecord record, Collector<Event> out) {
      Struct event = (Struct) record.value();
      Struct image = event.getStruct(event.get("after") == null ? "before" : "after");
      Map<String, Object> row = new LinkedHashMap<>();
      for (Field field : image.schema().fields()) {
        row.put(field.name(), image.get(field));
      }
      out.collect(new Event(event.getString("op"), row));
    }

    @Override
    public TypeInformation<Event> getProducedType() {
      return TypeInformation.of(Event.class);
    }
  }
}
