package espelho.connector.postgres.write;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.catalog.PostgresCatalog;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SessionFactory;
import espelho.lab.postgres.PostgresServer;
import espelho.lab.postgres.TestDatabase;
import espelho.model.Batch;
import espelho.model.RowShape;
import espelho.model.TableMode;
import espelho.model.TableName;
import espelho.model.TargetColumn;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Pins the generated SQL. After a deliberate change, copy the text that the failure shows. */
class BatchStatementsIT {
  @Test
  void matchTheSnapshot() throws Exception {
    TestDatabase database =
        PostgresServer.shared()
            .createDatabase("create table t (id int primary key, code varchar(3), tags text[])");
    TableName name = new TableName("public", "t");
    CatalogTable table;
    try (PostgresSession session = new SessionFactory(database.settings()).open("test")) {
      table = PostgresCatalog.read(session, catalog -> catalog.describe(List.of(name))).get(name);
    }
    BatchStatements full = statements(table, 3);
    BatchStatements partial = statements(table, 2);

    String actual =
        section("load", partial.copy())
            + section("load where COPY cannot", full.insertNewKeys().sql())
            + section("delete", statements(table, 1).delete().sql())
            + section("upsert of whole rows", full.upsert().sql())
            + section("the same for a large batch", full.merge().sql())
            + section("upsert of partial rows", partial.upsert().sql())
            + section("upsert of keys alone", statements(table, 1).upsert().sql())
            + section("take rows out of each other's way", partial.deleteReturningAbsent().sql())
            + section(
                "find a skipped row",
                partial.firstUnapplied(Batch.Kind.UPSERT, TableMode.UPSERT).sql())
            + section("try one column", partial.probe(partial.fields().get(1)).sql());

    Path snapshot = Path.of("src/test/resources/espelho/postgres/statements.sql");
    assertThat(actual.strip()).isEqualToNormalizingNewlines(Files.readString(snapshot).strip());
  }

  private static BatchStatements statements(CatalogTable table, int columns) {
    List<TargetColumn> all = table.targetColumns();
    RowShape shape = new RowShape(all.stream().limit(columns).map(TargetColumn::field).toList());
    return new BatchStatements(table, all.subList(0, 1), shape);
  }

  private static String section(String title, String sql) {
    return "-- " + title + "\n" + sql + ";\n\n";
  }
}
