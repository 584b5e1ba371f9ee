package espelho.ops;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import espelho.e2e.FinishedCommand;
import espelho.lab.sqlserver.SqlServerStandIn;
import espelho.lab.sqlserver.engine.Table;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;

/** A source made by T-SQL, whose tables {@code init} maps and creates. */
abstract class SchemaFixture extends ToolFixture {
  static final String READY = "Ready to cut over";

  String file;

  /** Runs T-SQL, in which a line of GO ends a batch. */
  void tsql(String script) {
    server.execute("erp", script.split("(?m)^GO$", -1));
  }

  /** Makes the source, captures its tables, and prepares a target in which the role may create. */
  void source(String script) {
    tsql(script);
    for (Table table : List.copyOf(source.tables())) {
      if (!table.schema().equals("cdc")) {
        source.cdc().enable(table);
      }
    }
    capture("grant create on schema public to $ROLE; create schema espelho authorization $ROLE;");
    pipeline.set("column_naming", "snake_case");
  }

  /** Reads the same tables by query instead. */
  void readByQuery() {
    Stream.of("host", "port", "database").forEach(key -> pipeline.source(key, null));
    pipeline
        .source("type", "query")
        .source(
            "url",
            "jdbc:sqlserver://%s:%d;databaseName=erp"
                .formatted(SqlServerStandIn.HOST, server.port()));
  }

  /** Maps a table, with masks, to one of its name in lower case. */
  void mask(String table, String key, Map<String, Object> masks) {
    pipeline
        .set("mask_key", pipeline.secret("mask-key", "a key of at least thirty-two bytes"))
        .table(table, key, table.substring(table.indexOf('.') + 1).toLowerCase(Locale.ROOT))
        .tableSetting(table, "masks", masks);
  }

  void init(String... flags) {
    file = pipeline.write();
    on(
            file,
            "init",
            Stream.concat(Stream.of("--create-tables"), Stream.of(flags)).toArray(String[]::new))
        .assertDone();
  }

  /** Takes a source as far as the seal. */
  void sealed(String script) {
    source(script);
    init();
    command("cutover").assertDone("sealed");
  }

  FinishedCommand command(String name, String... flags) {
    return on(file, name, flags);
  }

  FinishedCommand apply(String... flags) {
    return command(
        "schema", Stream.concat(Stream.of("--apply"), Stream.of(flags)).toArray(String[]::new));
  }

  /** The objects of {@code schema --json} that have a status, each as "kind name: remark". */
  List<String> objects(String status) {
    List<String> found = new ArrayList<>();
    for (JsonNode object : json(command("schema", "--json")).get("objects")) {
      if (object.get("status").asText().equals(status)) {
        found.add(
            object.get("kind").asText()
                + " "
                + object.get("name").asText()
                + ": "
                + object.get("remark").asText(""));
      }
    }
    return found;
  }

  void assertListed(String... beginnings) {
    List<String> listed = objects("listed");
    for (String beginning : beginnings) {
      assertThat(listed).as(beginning).anyMatch(object -> object.startsWith(beginning));
    }
  }

  /** Asserts that the application's statement fails on a constraint or index. */
  void assertRefuses(String sql, String constraint) {
    assertThatThrownBy(() -> target.execute(sql)).hasStackTraceContaining(constraint);
  }

  List<String> indexes() {
    return target.rows(
        "select indexdef from pg_indexes where schemaname = 'public' and indexname !~ '_pkey$' order by indexname");
  }

  List<String> constraints() {
    return target.rows(
        "select conname, pg_get_constraintdef(oid) from pg_constraint where connamespace = 'public'::regnamespace and contype <> 'p' order by 1");
  }

  void assertSurvivesDumpAndRestore() {
    Path dump = folder.resolve("dump.sql");
    List<String> before = constraints();
    target.dump(dump);
    target.restore(dump, target.server());
    assertThat(constraints()).hasSameSizeAs(before);
  }
}
