package espelho.query.source;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SessionFactory;
import espelho.lab.postgres.PostgresServer;
import espelho.lab.postgres.TestDatabase;
import espelho.model.CheckFindings;
import espelho.model.SourceColumn;
import espelho.model.SourceTable;
import espelho.model.TableName;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class PostgresSourceTablesIT {
  private static final TableName ITEM = new TableName("public", "ITEM");

  private final TestDatabase db = PostgresServer.shared().createDatabase("");
  private final CheckFindings findings = new CheckFindings();

  @Test
  void eachColumnGetsABuiltInTypeThatHoldsItsValues() throws SQLException {
    db.execute(
        """
        create type mood as enum ('sad'); create domain code as varchar(3);
        create table item (a int, b varchar(9), c varchar, d code, e mood, f mood[],
          g numeric(4,1)[], h bpchar, i bit(3), j "bit", k timestamptz(2))
        """);

    assertThat(read().get(ITEM).table().columns())
        .extracting(SourceColumn::postgresType)
        .containsExactly(
            "integer",
            "character varying(9)",
            "character varying",
            "character varying(3)",
            "text",
            "text[]",
            "numeric(4,1)[]",
            "bpchar",
            "bit(3)",
            "varbit",
            "timestamp(2) with time zone");
  }

  @Test
  void onlyAnIndexThatCoversEveryRowIsAUniqueKey() throws SQLException {
    db.execute(
        """
        create table item (id int primary key, v int);
        create unique index on item (v) where v > 0; create unique index on item ((v + 1))
        """);
    SourceTable table = read().get(ITEM).table();
    assertThat(table.uniqueKeys()).containsExactly(List.of(table.column("id").orElseThrow()));

    db.execute("create table child () inherits (item)");
    assertThat(read().get(ITEM).table().uniqueKeys()).isEmpty();
  }

  @Test
  void aMissingTableIsAProblem() throws SQLException {
    assertThat(read()).isEmpty();
    assertThat(findings.hasProblems()).isTrue();
  }

  private Map<TableName, PostgresSourceTables.Entry> read() throws SQLException {
    try (PostgresSession session = new SessionFactory(db.settings()).open("test")) {
      return PostgresSourceTables.read(session, List.of(ITEM), findings);
    }
  }
}
