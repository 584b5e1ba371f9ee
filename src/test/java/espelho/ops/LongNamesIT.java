package espelho.ops;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.lab.sqlserver.engine.Table;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Names that PostgreSQL cuts to 63 bytes, here in the middle of a character. */
class LongNamesIT extends ToolFixture {
  private static final String LONG = "ação".repeat(11);

  @Test
  void initAStreamAndVerifyAllFindTheCutNames() {
    Table claim =
        source
            .table("dbo", "claim")
            .column("Id" + LONG, "int")
            .column(LONG + "Tax", "int")
            .column(LONG + "Fees", "int")
            .column("Added" + LONG, "int")
            .primaryKey("Id" + LONG)
            .create();
    claim.insert(1, 2, 3, 4);
    source.cdc().enable(claim);
    capture("grant create on schema public to $ROLE; grant create on database $ROLE to $ROLE");
    pipeline.set("column_naming", "snake_case").table(claim, LONG);
    tool("init", "--create-tables").assertRefused(LONG + "Fees", "would share the name");

    pipeline.tableSetting("dbo.claim", "columns", Map.of(LONG + "Fees", "fees_" + LONG));
    tool("init", "--create-tables").assertDone("Created 1 table");
    target.execute("alter table " + LONG + " drop added" + LONG);
    pipeline.set("schema_changes", "add_columns");
    tool("run", "--until-caught-up").assertDone();

    assertThat(target.rows("select %1$s_tax, fees_%1$s, added%1$s from %1$s".formatted(LONG)))
        .containsExactly("2|3|4");
    tool("verify").assertDone("Equal: 1 row");
  }

  @Test
  void aPostgresSourceIsFoundByTheNamesOfItsDdl() {
    String ddl = "create table %1$s (id%1$s int primary key, seq%1$s int);".formatted(LONG);
    query(ddl + "insert into " + LONG + " values (1, 2)", ddl);
    pipeline.table("public." + LONG, "id" + LONG, LONG);
    pipeline.tableSetting("public." + LONG, "watermark_columns", List.of("seq" + LONG));
    tool("run").assertDone();
    assertThat(target.rows("select * from " + LONG)).containsExactly("1|2");
  }
}
