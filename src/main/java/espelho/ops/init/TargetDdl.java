package espelho.ops.init;

import espelho.config.ExtractionSettings;
import espelho.config.TableMapping;
import espelho.connector.postgres.session.SqlNames;
import espelho.model.ColumnNameRules;
import espelho.model.Findings;
import espelho.model.NameMatching;
import espelho.model.SourceColumn;
import espelho.model.SourceCounter;
import espelho.model.TableMode;
import espelho.model.TableName;
import espelho.ops.catalog.MappingCandidate;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Generates the DDL for the schemas and tables that the target lacks. */
final class TargetDdl {
  private final String role;
  private final IdentityClauses identities;
  private final Findings findings;
  private final List<String> statements = new ArrayList<>();

  /** The statements grant the pipeline's {@code role} what the job needs, whoever runs them. */
  TargetDdl(String role, IdentityClauses identities, Findings findings) {
    this.role = SqlNames.quote(role);
    this.identities = identities;
    this.findings = findings;
  }

  /** Removes the double quotes, if any, from a name in the pipeline file. */
  static String unquoted(String written) {
    return written.matches("(?s)\".+\"")
        ? written.substring(1, written.length() - 1).replace("\"\"", "\"")
        : written;
  }

  List<String> statements() {
    return List.copyOf(statements);
  }

  void schema(String name) {
    statements.add(
        "CREATE SCHEMA %1$s;\nGRANT USAGE ON SCHEMA %1$s TO %2$s;"
            .formatted(SqlNames.quote(name), role));
  }

  void controlSchema(String name) {
    statements.add("CREATE SCHEMA %s AUTHORIZATION %s;".formatted(SqlNames.quote(name), role));
  }

  void table(
      TableName name,
      TableMapping mapping,
      MappingCandidate source,
      Map<String, SourceCounter> counters) {
    // A history table has many rows for a key, and a delete's row has only the key's columns.
    boolean history = mapping.mode() == TableMode.HISTORY;
    Map<String, String> columnOf = new LinkedHashMap<>();
    List<String> parts = new ArrayList<>();
    StringBuilder before = new StringBuilder();
    StringBuilder after = new StringBuilder();
    for (SourceColumn column : source.table().columns()) {
      if (!source.unreadable().containsKey(column) && !mapping.columns().excludes(column.name())) {
        String target = target(column.name(), mapping.columns());
        SourceCounter counter = counters.get(column.name());
        IdentityClauses.Clauses identity =
            history || counter == null
                ? IdentityClauses.Clauses.NONE
                : identities.of(name, target, column, counter);
        before.append(identity.before());
        after.append(identity.after());
        columnOf.put(column.name(), target);
        parts.add(
            SqlNames.quote(target)
                + " "
                + column.postgresType()
                + (history || column.nullable() ? "" : " NOT NULL")
                + identity.column());
      }
    }
    ExtractionSettings extraction = mapping.extraction();
    if (extraction != null && extraction.period() != null) {
      columnOf.put(extraction.period().column(), extraction.period().column());
      parts.add(
          SqlNames.quote(extraction.period().column())
              + (extraction.period().length().isWholeDays() ? " date" : " timestamptz")
              + " NOT NULL");
    }
    TableMode mode =
        extraction != null
                && extraction.mode() == ExtractionSettings.Mode.SNAPSHOT_RECONCILE_SOFT_DELETE
            ? TableMode.SOFT_DELETE
            : mapping.mode();
    mode.ownColumns()
        .forEach(
            own ->
                parts.add(
                    own.name()
                        + " "
                        + own.type().declared()
                        + (own.equals(TableMode.IS_ACTIVE) ? " NOT NULL DEFAULT true" : "")));
    List<String> key = new ArrayList<>();
    for (String field : mapping.primaryKey()) {
      NameMatching.matching(field, columnOf.entrySet(), Map.Entry::getKey).stream()
          .findFirst()
          .ifPresentOrElse(
              column -> key.add(column.getValue()),
              () ->
                  findings.problem(
                      mapping.source() + " has no column " + field + " that the job can read.",
                      "Correct primary_key."));
    }
    Stream.concat(Stream.of(name.name()), columnOf.values().stream())
        .filter(UniqueNames::isTooLong)
        .forEach(
            tooLong ->
                findings.problem(
                    "The name %s, for %s, %s."
                        .formatted(tooLong, mapping.source(), UniqueNames.renameReason(tooLong)),
                    "Give a shorter one under target_table or columns."));
    parts.add(
        "PRIMARY KEY ("
            + SqlNames.join(
                history ? List.of(TableMode.POSITION.name()) : key, ", ", SqlNames::quote)
            + ")");
    statements.add(
        before
            + "CREATE TABLE %1$s (\n  %2$s\n);\nGRANT SELECT, INSERT, UPDATE, DELETE, TRUNCATE ON %1$s TO %3$s;"
                .formatted(SqlNames.quote(name), String.join(",\n  ", parts), role)
            + after);
  }

  private static String target(String field, ColumnNameRules rules) {
    return rules.renames().entrySet().stream()
        .filter(rename -> rename.getKey().equalsIgnoreCase(field))
        .findAny()
        .map(rename -> unquoted(rename.getValue()))
        .orElse(rules.snakeCase() ? NameMatching.snakeCase(field) : field);
  }
}
