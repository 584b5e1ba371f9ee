package espelho.lab.bench;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.time.LocalDate;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.cdc.debezium.DebeziumDeserializationSchema;
import org.apache.flink.connector.kafka.source.reader.deserializer.KafkaRecordDeserializationSchema;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.Collector;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.source.SourceRecord;

/** A change in the {@link StockJob}. Times and UUIDs stay text, its cheapest way to send them. */
record StockJobRow(String table, GenericRowData row) {
  private static GenericRowData blank(boolean delete, TableLayout layout) {
    return new GenericRowData(delete ? RowKind.DELETE : RowKind.INSERT, layout.columns.size());
  }

  /** Reads flat messages with Jackson's streaming parser. */
  static final class FromJson implements KafkaRecordDeserializationSchema<StockJobRow> {
    private static final long serialVersionUID = 1L;
    private static final JsonFactory JSON = new JsonFactory();

    private final TableLayout layout;
    private final Map<String, Integer> columnIndexes = new HashMap<>();

    FromJson(TableLayout layout) {
      this.layout = layout;
      layout.columns.forEach(column -> columnIndexes.put(column.name(), columnIndexes.size()));
    }

    @Override
    public void deserialize(ConsumerRecord<byte[], byte[]> message, Collector<StockJobRow> out)
        throws IOException {
      boolean delete = message.headers().lastHeader("op").value()[0] == 'd';
      GenericRowData row = blank(delete, layout);
      try (JsonParser json = JSON.createParser(delete ? message.key() : message.value())) {
        json.nextToken();
        for (String name = json.nextFieldName(); name != null; name = json.nextFieldName()) {
          int index = columnIndexes.get(name);
          json.nextToken();
          row.setField(
              index,
              switch (layout.columns.get(index).type()) {
                case KEY -> json.getLongValue();
                case AMOUNT -> json.getDecimalValue();
                case COUNT -> json.getIntValue();
                case FLAG -> json.getBooleanValue();
                case TEXT, DATE, TIMESTAMP, GUID -> json.getText();
              });
        }
      }
      out.collect(
          new StockJobRow(
              new String(message.headers().lastHeader("table").value(), StandardCharsets.UTF_8),
              row));
    }

    @Override
    public TypeInformation<StockJobRow> getProducedType() {
      return TypeInformation.of(StockJobRow.class);
    }
  }

  /** Reads Debezium's records directly, with no JSON in between. */
  record FromDebezium(TableLayout layout) implements DebeziumDeserializationSchema<StockJobRow> {
    @Override
    public void deserialize(SourceRecord record, Collector<StockJobRow> out) {
      Struct event = (Struct) record.value();
      boolean delete = event.get("after") == null;
      Struct image = event.getStruct(delete ? "before" : "after");
      GenericRowData row = blank(delete, layout);
      for (int index = 0; index < row.getArity(); index++) {
        BenchColumn column = layout.columns.get(index);
        Object value = image.get(column.name());
        row.setField(
            index,
            column.type() == BenchColumn.Type.DATE
                ? LocalDate.ofEpochDay((Integer) value).toString()
                : value);
      }
      out.collect(new StockJobRow(layout.tables.get(0), row));
    }

    @Override
    public TypeInformation<StockJobRow> getProducedType() {
      return TypeInformation.of(StockJobRow.class);
    }
  }
}
