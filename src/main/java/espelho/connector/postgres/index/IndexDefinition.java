package espelho.connector.postgres.index;

import espelho.connector.postgres.session.SqlNames;
import espelho.model.TableName;
import java.util.ArrayList;
import java.util.List;

/**
 * All that it takes to make an index again. It leaves out the table, which may be renamed.
 *
 * @param body PostgreSQL's own text from USING on, in which every name outside {@code pg_catalog}
 *     is qualified
 * @param tablespace empty for the database's default
 * @param comment empty if there is none
 * @param statistics the statistics target of each column, or -1 for the default
 * @param clustered the table is marked to be clustered on it
 */
record IndexDefinition(
    String name,
    boolean unique,
    String body,
    String tablespace,
    String comment,
    List<Long> statistics,
    boolean clustered) {

  /** The tablespace is the session's default, since its clause would have to go inside the body. */
  String create(TableName table, boolean concurrently) {
    return "CREATE %sINDEX %s%s ON %s %s"
        .formatted(
            unique ? "UNIQUE " : "",
            concurrently ? "CONCURRENTLY " : "",
            SqlNames.quote(name),
            SqlNames.quote(table),
            body);
  }

  /** The statements that give the index what CREATE INDEX cannot. They may be repeated. */
  List<String> afterCreate(TableName table) {
    List<String> statements = new ArrayList<>();
    if (!comment.isEmpty()) {
      statements.add("COMMENT ON INDEX " + quotedOn(table) + " IS " + SqlNames.literal(comment));
    }
    for (int column = 0; column < statistics.size(); column++) {
      if (statistics.get(column) >= 0) {
        statements.add(
            "ALTER INDEX %s ALTER COLUMN %s SET STATISTICS %s"
                .formatted(quotedOn(table), column + 1, statistics.get(column)));
      }
    }
    if (clustered) {
      statements.add(
          "ALTER TABLE " + SqlNames.quote(table) + " CLUSTER ON " + SqlNames.quote(name));
    }
    return statements;
  }

  /** The whole DDL, for a user to run. */
  String script(TableName table) {
    List<String> statements = new ArrayList<>(List.of(create(table, false)));
    if (!tablespace.isEmpty()) {
      statements.add(
          "ALTER INDEX " + quotedOn(table) + " SET TABLESPACE " + SqlNames.quote(tablespace));
    }
    statements.addAll(afterCreate(table));
    return String.join("; ", statements) + ";";
  }

  /** An index is always in its table's schema. */
  String quotedOn(TableName table) {
    return SqlNames.quote(new TableName(table.schema(), name));
  }
}
