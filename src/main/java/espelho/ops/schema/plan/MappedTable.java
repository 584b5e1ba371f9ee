package espelho.ops.schema.plan;

import espelho.config.ExtractionSettings;
import espelho.config.TableMapping;
import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.session.SqlNames;
import espelho.connector.sqlserver.ColumnWidthCheck;
import espelho.connector.sqlserver.schema.TableObjects;
import espelho.model.CheckFindings;
import espelho.model.IdentifierNames;
import espelho.model.Mask;
import espelho.model.SourceColumn;
import espelho.model.SourceTable;
import espelho.model.TableBinding;
import espelho.model.TableMode;
import espelho.model.TargetColumn;
import espelho.ops.schema.expression.MappedColumn;
import espelho.ops.schema.expression.UntranslatableException;
import espelho.source.FieldMappingCheck;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/** A source table and its target, with the columns and keys that the plan has added so far. */
final class MappedTable {
  final TableMapping mapping;
  final TableBinding binding;
  final SourceTable source;
  final TableObjects objects;
  final CatalogTable target;
  final TargetObjects existing;

  /** By source column id. */
  private final Map<Integer, MappedColumn> columns = new HashMap<>();

  private final Map<Integer, DdlStep> columnSteps = new HashMap<>();
  private final Map<Set<String>, DdlStep> keySteps = new HashMap<>();

  MappedTable(
      TableMapping mapping,
      TableBinding binding,
      SourceTable source,
      TableObjects objects,
      CatalogTable target,
      TargetObjects existing) {
    this.mapping = mapping;
    this.binding = binding;
    this.source = source;
    this.objects = objects;
    this.target = target;
    this.existing = existing;
    new FieldMappingCheck(binding, source.columnNames(), new CheckFindings())
        .route()
        .forEach(
            (column, field) -> {
              SourceColumn from = source.columns().get(source.columnNames().indexOf(field));
              columns.put(from.id(), new MappedColumn(from, column.name(), column.type()));
            });
  }

  /** Adds a computed column, which exists once these steps have run. */
  void addColumn(MappedColumn column, List<DdlStep> creation) {
    columns.put(column.source().id(), column);
    creation.forEach(step -> columnSteps.put(column.source().id(), step));
  }

  /** Notes that a step makes these target columns unique. */
  void addKey(Set<String> names, DdlStep creation) {
    keySteps.putIfAbsent(names, creation);
  }

  /** The steps after which a foreign key may refer to these columns; empty if it never may. */
  Optional<List<DdlStep>> keyOn(Set<String> names) {
    return existing.indexes().stream().anyMatch(index -> index.isKeyOn(names))
        ? Optional.of(List.of())
        : Optional.ofNullable(keySteps.get(names)).map(List::of);
  }

  Optional<MappedColumn> findColumn(int id) {
    return Optional.ofNullable(columns.get(id));
  }

  MappedColumn column(int id) throws UntranslatableException {
    MappedColumn found = columns.get(id);
    if (found == null) {
      SourceColumn missing =
          source
              .column(id)
              .orElseThrow(
                  () ->
                      new UntranslatableException(
                          "It uses a column that the table no longer has."));
      String why =
          missing.computed()
              ? "not carried over"
              : isExcluded(missing) ? "excluded" : "not in the target";
      throw new UntranslatableException(
          "It needs the column %s, which is %s.".formatted(nameOf(missing.name()), why));
    }
    return found;
  }

  List<MappedColumn> columns(List<Integer> ids) throws UntranslatableException {
    List<MappedColumn> found = new ArrayList<>();
    for (int id : ids) {
      found.add(column(id));
    }
    return found;
  }

  /** For an object that reads or gives a column's values, which must then be the source's. */
  MappedColumn unmaskedColumn(int id) throws UntranslatableException {
    MappedColumn column = column(id);
    if (maskOf(column.source()).isPresent()) {
      throw new UntranslatableException(
          "It needs the column %s, which is masked.".formatted(nameOf(column.source().name())));
    }
    return column;
  }

  Optional<Mask> maskOf(SourceColumn column) {
    return mapping.shaping().maskOf(column.name());
  }

  /** The column that an expression names. */
  MappedColumn resolve(String name) throws UntranslatableException {
    List<SourceColumn> found = IdentifierNames.matching(name, source.columns(), SourceColumn::name);
    if (found.size() != 1) {
      throw new UntranslatableException(
          "It uses " + name + ", which is not a column of the table.");
    }
    return unmaskedColumn(found.get(0).id());
  }

  boolean isExcluded(SourceColumn column) {
    return binding.rules().excludes(column.name());
  }

  /** The target's column, unless the plan has yet to add it. */
  Optional<TargetColumn> targetColumn(String name) {
    return target.targetColumns().stream().filter(column -> column.name().equals(name)).findAny();
  }

  /** The types of all target columns, present or planned, by name. */
  Map<String, String> columnTypes() {
    Map<String, String> types = new TreeMap<>();
    target.targetColumns().forEach(column -> types.put(column.name(), column.type().declared()));
    columns.values().forEach(column -> types.put(column.name(), column.type().declared()));
    return types;
  }

  /** The steps that must run before these columns can be used. */
  List<DdlStep> stepsFor(Collection<MappedColumn> used) {
    return used.stream()
        .flatMap(column -> Stream.ofNullable(columnSteps.get(column.source().id())))
        .distinct()
        .toList();
  }

  /** Throws unless the target is meant to hold the source's rows and no others. */
  void requireSameRows() throws UntranslatableException {
    ExtractionSettings extraction = mapping.extraction();
    boolean same =
        extraction == null
            ? mapping.mode() == TableMode.UPSERT
            : extraction.mode() == ExtractionSettings.Mode.UPSERT
                || extraction.mode() == ExtractionSettings.Mode.FULL_REFRESH;
    if (!same) {
      throw new UntranslatableException(
          "%s has mode %s, so it keeps rows that the source no longer has."
              .formatted(source.name(), extraction == null ? mapping.mode() : extraction.mode()));
    }
  }

  /** Throws for a history table, where a delete's row has only the key's columns. */
  void requireWholeRows() throws UntranslatableException {
    if (mapping.mode() == TableMode.HISTORY) {
      throw new UntranslatableException(
          source.name() + " has mode history, so its rows are events.");
    }
  }

  boolean isPartitioned() {
    return target.kind() == 'p';
  }

  /** An object's name in the report. */
  String nameOf(String object) {
    return source.name() + "." + object;
  }

  String quoted() {
    return SqlNames.quote(target.name());
  }

  String alter(String clause) {
    return "ALTER TABLE " + quoted() + " " + clause;
  }

  DdlStep step(DdlStep.Stage stage, DdlGroup group, String subject, String... statements) {
    return new DdlStep(stage, group, target.name(), subject, List.of(statements));
  }

  /** Whether two different source values can be one value in the target. */
  static boolean mergesValues(MappedColumn column) {
    return ColumnWidthCheck.mayMerge(column.type(), column.source())
        || column.source().type().equals("sql_variant");
  }

  static List<String> names(List<MappedColumn> columns) {
    return columns.stream().map(MappedColumn::name).toList();
  }
}
