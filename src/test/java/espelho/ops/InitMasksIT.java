package espelho.ops;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.e2e.FinishedCommand;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/** A SQL Server source here is the stand-in. */
class InitMasksIT extends SchemaFixture {
  private static final String PERSON =
      "CREATE TABLE Person (Id int IDENTITY PRIMARY KEY, Name varchar(2) NOT NULL, Card char(16), Born date, City varchar(9));"
          + "INSERT Person VALUES ('Al', '4000123412341234', '1990-01-02', 'Recife')";
  private static final Map<String, Object> MASKS =
      Map.of("id", "hash", "Name", "redact", "Card", Map.of("keep_last", 4), "Born", "hash");

  @Test
  void aMaskedColumnIsPlainText() {
    source(PERSON);
    mask("dbo.Person", "Id", MASKS);
    target.execute(MAY_CREATE);

    init("--case-insensitive");

    assertThat(target.rows(COLUMNS.formatted("person")))
        .containsExactly("id text!", "name text!", "card text", "born text", "city citext");
    assertThat(target.rows("select from pg_class where relkind = 'S'")).isEmpty();
    command("run", "--until-caught-up").assertDone();
    assertThat(target.rows("select length(id), name, card from person"))
        .containsExactly("64|***|************1234");
  }

  @Test
  void anUnfitColumnOfAnExistingTableGetsTheStatementThatMendsIt() {
    source(PERSON);
    init();
    target.execute("alter table person alter card type varchar(15)");
    mask("dbo.Person", "Id", MASKS);

    FinishedCommand init = tool("init");

    init.assertDone("public.person.id, which is integer, cannot hold what hash writes");
    List<String> statements =
        Pattern.compile("ALTER TABLE \"public.*;")
            .matcher(init.output())
            .results()
            .map(MatchResult::group)
            .toList();
    assertThat(statements).hasSize(4);
    statements.forEach(target::execute);
    assertThat(tool("init").output()).doesNotContain("cannot hold");
    tool("check").assertDone();
  }

  @Test
  void aMaskOnAnUnknownColumnIsRefused() {
    source(PERSON);
    mask("dbo.Person", "Id", Map.of("Nane", "redact"));

    tool("init", "--create-tables").assertRefused("has no column Nane", "Did you mean Name?");

    assertThat(target.rows("select to_regclass('person')")).containsExactly("NULL");
  }

  @Test
  void aCopiedColumnThatSqlServerComputesFromAMaskedOneIsWarnedOf() {
    source(
        "CREATE TABLE Person (Id int PRIMARY KEY, Name varchar(9), Loud AS UPPER(name), Quiet AS LOWER(Name), Twice AS Id * 2)");
    mask("dbo.Person", "Id", Map.of("Name", "hash", "Quiet", "hash"));
    assertThat(tool("init").output()).doesNotContain("may reveal");

    pipeline.tableSetting("dbo.Person", "read", "query");

    assertThat(tool("init").output())
        .containsOnlyOnce("may reveal the masked Name")
        .contains("Column Loud of dbo.Person is computed and copied without a mask");
  }

  @Test
  void soIsOneThatPostgresqlGenerates() {
    query(
        "create table person (id int primary key, name text, loud text generated always as (upper(name)) stored, twice int generated always as (id * 2) stored)",
        MAY_CREATE);
    mask("public.person", "id", Map.of("name", "redact"));

    assertThat(tool("init").output())
        .containsOnlyOnce("may reveal the masked name")
        .contains("Column loud of");
  }
}
