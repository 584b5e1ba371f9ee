package espelho.lab.bench;

import java.io.IOException;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.connector.jdbc.JdbcConnectionOptions;
import org.apache.flink.connector.jdbc.JdbcExecutionOptions;
import org.apache.flink.connector.jdbc.datasource.connections.JdbcConnectionProvider;
import org.apache.flink.connector.jdbc.datasource.connections.SimpleJdbcConnectionProvider;
import org.apache.flink.connector.jdbc.internal.JdbcOutputFormat;
import org.apache.flink.connector.jdbc.internal.JdbcOutputSerializer;
import org.apache.flink.connector.jdbc.internal.executor.JdbcBatchStatementExecutor;
import org.apache.flink.connector.jdbc.internal.executor.TableBufferReducedStatementExecutor;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.apache.flink.streaming.api.functions.sink.RichSinkFunction;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;

/**
 * flink-connector-jdbc's upsert sink, assembled as its table connector does: a JdbcOutputFormat
 * over the key-reducing buffer. Each table has one, and they share a connection.
 */
final class StockJobSink extends RichSinkFunction<StockJobRow> implements CheckpointedFunction {
  private static final long serialVersionUID = 1L;

  private final StockJob.Setup setup;
  private final Map<String, JdbcOutputFormat<RowData, RowData, ?>> outputs = new HashMap<>();

  StockJobSink(StockJob.Setup setup) {
    this.setup = setup;
  }

  @Override
  public void open(OpenContext context) throws IOException {
    JdbcConnectionProvider connection =
        new SimpleJdbcConnectionProvider(
            new JdbcConnectionOptions.JdbcConnectionOptionsBuilder()
                .withUrl(setup.url())
                .withUsername(setup.user())
                .withPassword(setup.password())
                .build());
    JdbcExecutionOptions batches =
        JdbcExecutionOptions.builder()
            .withBatchSize(setup.tuning().batchRows())
            .withBatchIntervalMs(setup.tuning().flushMillis())
            .build();
    for (String table : setup.layout().tables) {
      JdbcOutputFormat<RowData, RowData, ?> output =
          new JdbcOutputFormat<>(connection, batches, () -> buffer(table));
      output.open(
          JdbcOutputSerializer.of(
              getRuntimeContext().createSerializer(TypeInformation.of(RowData.class)), false));
      outputs.put(table, output);
    }
  }

  @Override
  public void invoke(StockJobRow change, Context context) throws IOException {
    outputs.get(change.table()).writeRecord(change.row());
  }

  @Override
  public void snapshotState(FunctionSnapshotContext context) throws IOException {
    for (JdbcOutputFormat<RowData, RowData, ?> output : outputs.values()) {
      output.flush();
    }
  }

  @Override
  public void initializeState(FunctionInitializationContext context) {}

  @Override
  public void close() {
    outputs.values().forEach(JdbcOutputFormat::close);
  }

  private JdbcBatchStatementExecutor<RowData> buffer(String table) {
    TableLayout layout = setup.layout();
    String upsert =
        "insert into %s (%s) values (%s)%s"
            .formatted(
                table,
                layout.eachColumn(BenchColumn::name),
                layout.eachColumn(column -> "?"),
                layout.onConflict());
    return new TableBufferReducedStatementExecutor(
        JdbcBatchStatementExecutor.simple(upsert, StockJobSink::bind),
        JdbcBatchStatementExecutor.simple(
            "delete from " + table + " where id = ?", StockJobSink::bind),
        row -> GenericRowData.of(row.getLong(0)));
  }

  private static void bind(PreparedStatement statement, RowData row) throws SQLException {
    for (int index = 0; index < row.getArity(); index++) {
      statement.setObject(index + 1, ((GenericRowData) row).getField(index));
    }
  }
}
