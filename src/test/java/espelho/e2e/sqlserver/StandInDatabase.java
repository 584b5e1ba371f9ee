package espelho.e2e.sqlserver;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.lab.pipeline.PipelineYaml;
import espelho.lab.sqlserver.SqlServerStandIn;
import espelho.lab.sqlserver.engine.Database;
import espelho.lab.sqlserver.engine.KeyChangeOrder;
import espelho.lab.sqlserver.engine.SqlVariant;
import espelho.lab.sqlserver.engine.Table;
import espelho.lab.sqlserver.engine.TableBuilder;
import espelho.lab.sqlserver.engine.Transaction;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The scenarios' source by default. */
final class StandInDatabase implements SourceDatabase {
  private final SqlServerStandIn server = SqlServerStandIn.start();
  private final Database database;

  StandInDatabase(String name) {
    database = server.createDatabase(name);
    database.cdc().enable();
  }

  @Override
  public void becomeSourceOf(PipelineYaml pipeline) {
    pipeline.from(server, database);
  }

  @Override
  public void create(TestTableDefinition table) {
    TableBuilder definition = database.table(table.schema(), table.name());
    table.columns().forEach(definition::column);
    definition.primaryKey(table.key().toArray(String[]::new)).create();
  }

  @Override
  public void addColumn(TestTableDefinition table, String column, String type) {
    find(table).addColumn(column, type);
  }

  @Override
  public void capture(TestTableDefinition table, String instance) {
    database.cdc().enable(find(table), instance);
  }

  @Override
  public void dropCapture(TestTableDefinition table, String instance) {
    database.cdc().disable(instance);
  }

  @Override
  public void commit(List<DmlStatement> edits) {
    database.transaction(tx -> edits.forEach(edit -> apply(edit, tx)));
  }

  @Override
  public void commitAndPurgeAllBefore(DmlStatement edit, String instance) {
    commit(List.of(edit));
    database.cdc().scan();
    database.cdc().cleanup(instance, database.cdc().maxLsn());
  }

  @Override
  public void close() {
    server.close();
    assertThat(server.unknownStatements()).isEmpty();
  }

  private void apply(DmlStatement edit, Transaction tx) {
    Table table = find(edit.table());
    if (edit instanceof DmlStatement.Insert insert) {
      tx.insertNamed(table, stored(insert.row()));
    } else if (edit instanceof DmlStatement.Update update) {
      tx.update(
          table, update.key(), stored(Collections.singletonMap(update.column(), update.value())));
    } else if (edit instanceof DmlStatement.Add add) {
      tx.updateWhere(
          table,
          row -> true,
          row -> Map.of(add.column(), (Integer) row.get(add.column()) + add.amount()),
          // A real server picks the order of the change rows. Here the direction does.
          add.amount() > 0 ? KeyChangeOrder.INTERLEAVED : KeyChangeOrder.DELETES_FIRST);
    } else {
      tx.delete(table, ((DmlStatement.Delete) edit).key().toArray());
    }
  }

  private static Map<String, Object> stored(Map<String, Object> values) {
    Map<String, Object> row = new LinkedHashMap<>(values);
    row.replaceAll(
        (column, value) ->
            value instanceof DmlStatement.VariantValue typed
                ? SqlVariant.of(typed.type(), typed.text())
                : value);
    return row;
  }

  private Table find(TestTableDefinition table) {
    return database.findTable(table.schema(), table.name()).orElseThrow();
  }
}
