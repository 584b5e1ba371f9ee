package espelho.ops.schema.plan;

import espelho.connector.sqlserver.SqlServerTypes;
import espelho.connector.sqlserver.schema.SourceSchema;
import espelho.connector.sqlserver.schema.SourceSchema.SourceModule;
import espelho.connector.sqlserver.schema.TableObjects;
import espelho.model.SourceColumn;
import espelho.model.SourceTypeCategory;
import espelho.model.TableMode;
import espelho.model.TableName;
import espelho.ops.schema.expression.MappedColumn;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/** Lists what {@code schema} never carries over, so that nothing is missing unannounced. */
record UncarriedObjects(SourceSchema source, PlanBuilder plan) {
  static final String BY_HAND = "To be rewritten by hand, if the application needs it.";

  /** Lists the unmapped tables, and the objects that belong to no table. */
  void listDatabase(
      List<TableName> unmapped, Set<Integer> mapped, Set<TableName> carriedSequences) {
    unmapped.forEach(
        name ->
            plan.list(
                ObjectKind.TABLE,
                name.toString(),
                "Not mapped, so neither rows nor definitions are carried over."));
    Set<String> sequences =
        carriedSequences.stream().map(TableName::toString).collect(Collectors.toSet());
    for (SourceModule module : source.modules()) {
      if (mapped.contains(module.id())) {
        // A view that a query source copies into a table.
        continue;
      }
      ObjectKind kind = kind(module);
      if (kind == ObjectKind.SEQUENCE && sequences.contains(module.name())) {
        plan.carry(kind, module.name(), List.of());
      } else {
        plan.list(kind, module.name(), BY_HAND);
      }
      if (kind == ObjectKind.VIEW) {
        listIndexesOfView(module);
      }
    }
    source
        .describedContainers()
        .forEach(
            name ->
                plan.list(
                    ObjectKind.DESCRIPTION,
                    name,
                    "Databases and schemas get no comment, since others may share them."));
  }

  private void listIndexesOfView(SourceModule view) {
    TableObjects objects = source.of(view.id());
    listFeatures(view.name(), objects);
    for (TableObjects.Index index : objects.indexes()) {
      plan.list(
          IndexPlanner.kind(index),
          view.name() + "." + index.name(),
          "Views are not carried over.");
    }
  }

  void listTable(MappedTable table) {
    listFeatures(table.source.name().toString(), table.objects);
    if (table.mapping.shaping().filter() != null) {
      plan.list(
          ObjectKind.FILTERED_TABLE,
          table.source.name().toString(),
          "The rows outside its filter are not in the target.");
    }
    for (TableObjects.BoundObject bound : table.objects.boundObjects()) {
      SourceColumn column = table.source.column(bound.column()).orElseThrow();
      source.modules().stream()
          .filter(module -> module.id() == bound.id())
          .forEach(module -> listBound(table, column, module));
    }
    for (SourceColumn column : table.source.columns()) {
      listColumn(table, column);
      listIfNullable(table, column);
      if (table.objects.periodColumns().contains(column.id())
          && table.objects.defaults().stream().noneMatch(it -> it.column() == column.id())) {
        plan.noteIfUnfilled(table, column);
      }
    }
  }

  private void listBound(MappedTable table, SourceColumn column, SourceModule module) {
    ObjectKind kind = kind(module);
    String reason =
        "The stand-alone %s %s is bound to the column. %s"
            .formatted(kind.singular, module.name(), BY_HAND);
    if (kind == ObjectKind.DEFAULT) {
      plan.listFiller(kind, table, column, reason, "");
    } else {
      plan.list(kind, table.nameOf(column.name()), reason);
    }
  }

  private void listColumn(MappedTable table, SourceColumn column) {
    String name = table.nameOf(column.name());
    MappedColumn mapped = table.findColumn(column.id()).orElse(null);
    if (mapped == null) {
      if (!column.computed()) {
        plan.list(
            ObjectKind.COLUMN,
            name,
            table.isExcluded(column) ? "In exclude_columns." : "Not in the target's table.");
        if (!table.isExcluded(column)) {
          plan.gap(SchemaGap.MISSING_COLUMN, name);
        }
      }
    } else if (column.kind() == SourceTypeCategory.ROWVERSION) {
      plan.listFiller(
          ObjectKind.ROW_VERSION,
          table,
          column,
          "PostgreSQL does not set it. Give it a default and a trigger, or use xmin instead.",
          "");
    } else if (table.maskOf(column).isPresent()) {
      plan.list(
          ObjectKind.MASKED_COLUMN,
          name,
          "The target holds what %s writes, and not its values. Nothing masks what the application writes."
              .formatted(table.maskOf(column).get()));
    } else if (SqlServerTypes.ignoresCase(column) && !ignoresCaseInTarget(table, mapped)) {
      plan.list(
          ObjectKind.CASE_INSENSITIVE_COLUMN,
          name,
          "Comparisons and unique indexes now tell upper from lower case. init --case-insensitive avoids that.");
    } else if (SqlServerTypes.isPadded(column) && mapped.type().isCitext()) {
      plan.list(
          ObjectKind.PADDED_COLUMN,
          name,
          "As citext, a value equals only text with the same trailing blanks. Trim any padded values once the tables are sealed.");
    }
  }

  private void listIfNullable(MappedTable table, SourceColumn column) {
    boolean takesNull =
        table
            .findColumn(column.id())
            .flatMap(it -> table.targetColumn(it.name()))
            .filter(it -> !it.notNull() && !it.generated())
            .isPresent();
    if (takesNull && !column.nullable() && table.mapping.mode() != TableMode.HISTORY) {
      plan.list(
          ObjectKind.NOT_NULL,
          table.nameOf(column.name()),
          "The target's column takes NULL. Unless you meant it to, SET NOT NULL once the tables are sealed.");
    }
  }

  private static boolean ignoresCaseInTarget(MappedTable table, MappedColumn column) {
    TargetObjects.Column existing = table.existing.columns().get(column.name());
    return !Set.of("text", "varchar", "bpchar").contains(column.type().name())
        || (existing != null && !existing.deterministicCollation());
  }

  private void listFeatures(String name, TableObjects objects) {
    if (objects.features().contains(TableObjects.Feature.FULL_TEXT_INDEX)) {
      plan.list(ObjectKind.FULL_TEXT_INDEX, name, BY_HAND);
    }
    if (objects.features().contains(TableObjects.Feature.SYSTEM_VERSIONING)) {
      plan.list(
          ObjectKind.TEMPORAL_TABLE,
          name,
          "PostgreSQL neither sets its period's columns nor keeps its history. That takes a trigger.");
    }
  }

  private static ObjectKind kind(SourceModule module) {
    return switch (module.type()) {
      case "V" -> ObjectKind.VIEW;
      case "P", "PC", "RF", "X" -> ObjectKind.PROCEDURE;
      case "FN", "IF", "TF", "FS", "FT", "AF" -> ObjectKind.FUNCTION;
      case "TR", "TA" -> ObjectKind.TRIGGER;
      case "SO" -> ObjectKind.SEQUENCE;
      case "SN" -> ObjectKind.SYNONYM;
      case "R" -> ObjectKind.RULE;
      case "D" -> ObjectKind.DEFAULT;
      case "SP" -> ObjectKind.SECURITY_POLICY;
      default -> ObjectKind.OTHER;
    };
  }
}
