package espelho.ops.init;

import espelho.config.TableMapping;
import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.session.SqlNames;
import espelho.model.CheckFindings;
import espelho.model.Mask;
import espelho.model.SourceColumn;
import espelho.model.TableBinding;
import espelho.model.TableName;
import espelho.model.TargetColumn;
import espelho.ops.catalog.MappingCandidate;
import espelho.ops.catalog.SourceInspector;
import espelho.source.FieldMappingCheck;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Reports on one table's masks: unknown columns, unfit types, and values that would show anyway.
 */
record MaskPlanner(TableMapping mapping, MappingCandidate source, CheckFindings findings) {
  /**
   * It holds any mask of any value, joins with any other hash, and needs no change with the mask.
   */
  static final String TYPE = "text";

  private static final int UUID_LENGTH = 36;

  /** {@code target} is null if it is yet to be created. */
  void check(SourceInspector catalog, @Nullable CatalogTable target) {
    if (!mapping.shaping().hasMasks()) {
      return;
    }
    TableBinding names =
        new TableBinding(
                mapping.source(), mapping.target(), List.of(), List.of(), mapping.columns())
            .withShaping(mapping.shaping());
    new FieldMappingCheck(names, source.table().columnNames(), findings).checkNamedFields(true);
    Map<String, List<String>> inputs = catalog.computedInputs(source.table());
    for (SourceColumn column : source.replicatedColumns(mapping)) {
      Mask mask = mapping.shaping().maskOf(column.name()).orElse(null);
      if (mask == null) {
        warnIfRevealing(column, inputs.getOrDefault(column.name(), List.of()));
      } else if (target != null) {
        mapping.columns().candidates(column.name(), target.targetColumns()).stream()
            .filter(it -> it.generated() || !Mask.fits(mask, it.type(), textLength(column)))
            .forEach(it -> warnOfUnfit(target.name(), it, mask));
      }
    }
  }

  private void warnIfRevealing(SourceColumn column, List<String> inputs) {
    List<String> masked = inputs.stream().filter(mapping.shaping()::masks).toList();
    if (!masked.isEmpty()) {
      findings.warning(
          "Column %s of %s is computed and copied without a mask, so it may reveal the masked %s."
              .formatted(column.name(), mapping.source(), String.join(", ", masked)),
          "Mask it too, or add it to exclude_columns.");
    }
  }

  private void warnOfUnfit(TableName table, TargetColumn column, Mask mask) {
    List<String> changes = new ArrayList<>();
    if (column.generated()) {
      changes.add("DROP EXPRESSION");
    } else if (column.hasDefault() && !Mask.isText(column.type())) {
      changes.addAll(List.of("DROP IDENTITY IF EXISTS", "DROP DEFAULT"));
    }
    changes.add("TYPE " + TYPE);
    findings.warning(
        "init changes no table that exists, and %s.%s, which is %s, cannot hold what %s writes."
            .formatted(
                table,
                column.name(),
                column.generated() ? "generated" : column.type().declared(),
                mask),
        "Drop the table and run init again; or run: "
            + SqlNames.join(
                changes,
                " ",
                it ->
                    "ALTER TABLE %s ALTER %s %s;"
                        .formatted(SqlNames.quote(table), SqlNames.quote(column.name()), it)));
  }

  /** How long a value's text can be, as far as its type says. */
  private static int textLength(SourceColumn column) {
    return switch (column.postgresType()) {
      case "text", "xml", "json", "jsonb", "bytea" -> Integer.MAX_VALUE;
      case "uuid" -> UUID_LENGTH;
      default -> column.declaredCharacters().orElse(column.precision());
    };
  }
}
