package espelho.connector.postgres.check;

import espelho.config.ExtractionSettings;
import espelho.config.SpellingSuggestion;
import espelho.config.TableMapping;
import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.catalog.PostgresCatalog;
import espelho.connector.postgres.session.SqlNames;
import espelho.model.CheckFindings;
import espelho.model.ColumnNameRules;
import espelho.model.IdentifierNames;
import espelho.model.TableBinding;
import espelho.model.TableName;
import espelho.model.TargetColumn;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Resolves the pipeline file's names in the catalog. Reports unknown and ambiguous ones. */
record TableBinder(CheckFindings findings) {

  /** The exact name of a mapping's target table. */
  public Optional<TableName> findTable(TableMapping mapping, PostgresCatalog catalog) {
    TableName written = mapping.target();
    String of = ", the target of " + mapping.source() + ",";
    String remedy = "Create it, or correct target_table.";
    return find(written.schema(), catalog.schemas(), "The schema of " + written + of, remedy)
        .flatMap(
            schema -> {
              String table = mapping.targetNameAmong(catalog.relations(schema));
              String subject = "The table " + new TableName(written.schema(), table) + of;
              return find(table, catalog.relations(schema), subject, remedy)
                  .map(name -> new TableName(schema, name));
            });
  }

  /** Empty if the key cannot be used. In mode append, a key without a unique index is left out. */
  public Optional<TableBinding> bind(TableMapping mapping, CatalogTable table) {
    List<String> names = table.columns().stream().map(CatalogTable.Column::name).toList();
    ColumnNameRules rules = mapping.columns();
    for (Map.Entry<String, String> rename : rules.renames().entrySet()) {
      if (rules.excludes(rename.getKey())) {
        // Nothing is written to it. The name is for a generated column that may not exist yet.
        continue;
      }
      String subject =
          "The column %s of %s, to which %s is renamed,"
              .formatted(rename.getValue(), table.name(), rename.getKey());
      find(rename.getValue(), names, subject, "Add it, or correct columns.");
    }
    TableModeCheck mode = new TableModeCheck(table, mapping.mode(), findings);
    List<TargetColumn> columns = mode.sourceColumns();
    List<TargetColumn> key = new ArrayList<>();
    for (String field : mapping.primaryKey()) {
      keyColumn(field, rules, table, columns).ifPresent(key::add);
    }
    if (key.size() < mapping.primaryKey().size()) {
      return Optional.empty();
    }
    ExtractionSettings extraction = mapping.extraction();
    Optional<List<TargetColumn>> indexed =
        extraction != null && extraction.mode() == ExtractionSettings.Mode.APPEND
            ? new KeyIndexCheck(table, findings).ifIndexed(key)
            : mode.sourceKey(List.copyOf(key));
    return indexed.map(
        ordered ->
            new TableBinding(
                mapping.source(),
                table.name(),
                columns,
                ordered,
                rules,
                mapping.mode(),
                false,
                mapping.shaping()));
  }

  private Optional<TargetColumn> keyColumn(
      String field, ColumnNameRules rules, CatalogTable table, List<TargetColumn> columns) {
    String subject = "The key column " + field + " of " + table.name();
    List<TargetColumn> found = rules.candidates(field, columns);
    if (rules.excludes(field)) {
      findings.problem(subject + " is excluded.", "Take it out of exclude_columns.");
    } else if (found.isEmpty()) {
      List<String> names = columns.stream().map(TargetColumn::name).toList();
      findings.problem(
          subject + " does not exist.",
          suggestion(field, names) + "Correct primary_key, or name its column under columns.");
    } else if (found.size() > 1) {
      String names = SqlNames.join(found, " or ", column -> SqlNames.quote(column.name()));
      findings.problem(
          subject + " could be " + names + ".", "Name one under columns, in double quotes.");
    } else {
      return Optional.of(found.get(0));
    }
    return Optional.empty();
  }

  private Optional<String> find(
      String written, Collection<String> names, String subject, String remedy) {
    List<String> found = IdentifierNames.matchingInPostgres(written, names, name -> name);
    if (found.size() == 1) {
      return Optional.of(found.get(0));
    }
    if (found.isEmpty()) {
      findings.problem(subject + " does not exist.", suggestion(written, names) + remedy);
    } else {
      findings.problem(
          subject + " could be " + SqlNames.join(found, " or ", SqlNames::quote) + ".",
          "Write the one you mean in double quotes.");
    }
    return Optional.empty();
  }

  private static String suggestion(String written, Collection<String> names) {
    return SpellingSuggestion.closeTo(written, names)
        .map(name -> "Did you mean " + name + "? ")
        .orElse("");
  }
}
