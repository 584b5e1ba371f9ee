package espelho.lab.soak;

import espelho.lab.pipeline.PipelineYaml;
import espelho.lab.sqlserver.engine.Database;
import espelho.lab.sqlserver.engine.Table;
import espelho.lab.sqlserver.engine.Transaction;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.LongStream;

/**
 * The soak's queried table. It has no key, and most of its rows have duplicates. Its contents are a
 * function of its generation, which is its highest {@code step}, so any copy can be checked alone.
 */
final class TallyTable {
  static final String NAME = "tally";

  /** The generation of the row that the target has before its first refresh. */
  static final long STALE = -1;

  static final String TARGET_DDL =
      "create table %1$s (step bigint not null, label text); insert into %1$s values (%2$d, 'from before the load');"
          .formatted(NAME, STALE);

  /** The rows of this many steps are kept, so that a refresh finds both old and new ones. */
  private static final int WINDOW = 200;

  /** The step of a row that always exists, and whose number of copies rises and falls. */
  private static final long LASTING = 0;

  /** One row. Its label may be null. */
  record Row(long step, String label) {
    Map<String, Object> toMap() {
      Map<String, Object> row = new LinkedHashMap<>();
      row.put("step", step);
      row.put("label", label);
      return row;
    }
  }

  private final Database database;
  private final Table table;
  private volatile long generation = WINDOW;

  TallyTable(Database database) {
    this.database = database;
    // Only then does SQL Server promise that a query sees whole transactions.
    database.allowSnapshotIsolation();
    table =
        database
            .table("dbo", NAME)
            .column("step", "bigint not null")
            .column("label", "nvarchar(20)")
            .create();
    database.transaction(tx -> insert(tx, rows(generation)));
  }

  static void configure(PipelineYaml pipeline) {
    String name = "dbo." + NAME;
    pipeline
        .table(name, null, NAME)
        .tableSetting(name, "read", "query")
        .tableSetting(name, "mode", "full_refresh")
        .tableSetting(name, "every", "1s");
  }

  /** The table's rows in a generation, in the order of their steps. */
  static List<Row> rows(long generation) {
    List<Row> rows = new ArrayList<>(lastingRows(generation));
    LongStream.rangeClosed(generation - WINDOW + 1, generation)
        .forEach(step -> rows.addAll(rowsOfStep(step)));
    return rows;
  }

  long generation() {
    return generation;
  }

  /** Moves to the next generation, in one transaction. */
  void advance() {
    long next = generation + 1;
    Set<Long> gone = Set.of(LASTING, next - WINDOW);
    database.transaction(
        tx -> {
          tx.deleteWhere(table, row -> gone.contains((Long) row.get("step")));
          insert(tx, lastingRows(next));
          insert(tx, rowsOfStep(next));
        });
    generation = next;
  }

  private void insert(Transaction tx, List<Row> rows) {
    rows.forEach(row -> tx.insertNamed(table, row.toMap()));
  }

  private static List<Row> lastingRows(long generation) {
    return Collections.nCopies(1 + (int) (generation % 7), new Row(LASTING, null));
  }

  private static List<Row> rowsOfStep(long step) {
    return Collections.nCopies(
        1 + (int) (step % 3), new Row(step, step % 5 == 0 ? null : "Lição " + step));
  }
}
