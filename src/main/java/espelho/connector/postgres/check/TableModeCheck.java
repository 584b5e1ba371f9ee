package espelho.connector.postgres.check;

import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.session.SqlNames;
import espelho.model.CheckFindings;
import espelho.model.ColumnType;
import espelho.model.HistoryPosition;
import espelho.model.TableMode;
import espelho.model.TargetColumn;
import espelho.model.WireType;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** Checks that a table has the key, columns and indexes that its {@link TableMode} needs. */
public record TableModeCheck(CatalogTable table, TableMode mode, CheckFindings findings) {
  /** A {@code varchar}'s type modifier includes its four-byte header. */
  private static final int VARCHAR_HEADER = 4;

  /** The columns that source fields may fill. */
  public List<TargetColumn> sourceColumns() {
    return table.targetColumns().stream().filter(column -> !mode.owns(column.name())).toList();
  }

  /** Checks the table. If it is usable, returns the key in the order that rows are keyed by. */
  public Optional<List<TargetColumn>> sourceKey(List<TargetColumn> key) {
    boolean hasColumns = checkColumns();
    if (key.isEmpty()) {
      return hasColumns ? Optional.of(key) : Optional.empty();
    }
    KeyIndexCheck keys = new KeyIndexCheck(table, findings);
    if (mode != TableMode.HISTORY) {
      Optional<List<TargetColumn>> ordered = keys.inIndexOrder(key);
      if (mode == TableMode.SOFT_DELETE) {
        ordered.ifPresent(this::warnOfOtherIndexes);
      }
      return ordered.filter(found -> hasColumns);
    }
    boolean usable = !keys.repeatsAColumn(key) && keys.areUsable(key);
    checkHistoryConstraints(key);
    boolean indexed =
        column(TableMode.POSITION).map(List::of).flatMap(keys::inIndexOrder).isPresent();
    return hasColumns && usable && indexed ? Optional.of(key) : Optional.empty();
  }

  /** The columns that identify a row of the table, given the result of {@link #sourceKey}. */
  public List<TargetColumn> rowKey(List<TargetColumn> sourceKey) {
    return mode == TableMode.HISTORY ? column(TableMode.POSITION).stream().toList() : sourceKey;
  }

  /** Returns whether the mode's own columns all exist, with suitable types. */
  public boolean checkColumns() {
    List<TargetColumn> missing =
        mode.ownColumns().stream().filter(own -> column(own).isEmpty()).toList();
    if (!missing.isEmpty()) {
      findings.problem(
          "The table %s lacks %s, which mode %s fills."
              .formatted(table.name(), SqlNames.join(missing, " and ", TargetColumn::name), mode),
          alter(SqlNames.join(missing, ", ", TableModeCheck::addColumn)));
    }
    long unfit =
        mode.ownColumns().stream()
            .filter(own -> column(own).filter(found -> !fits(own, found)).isPresent())
            .count();
    return missing.isEmpty() && unfit == 0;
  }

  private static String addColumn(TargetColumn own) {
    String add = "ADD " + own.name() + " " + own.type().declared();
    if (own.equals(TableMode.IS_ACTIVE)) {
      return add + " NOT NULL DEFAULT true";
    }
    return own.equals(TableMode.POSITION) ? add + " UNIQUE" : add;
  }

  private boolean fits(TargetColumn own, TargetColumn found) {
    String subject =
        "The column %s of %s, which mode %s fills,".formatted(own.name(), table.name(), mode);
    if (found.generated()) {
      findings.problem(
          subject + " is generated.", alter("ALTER " + own.name() + " DROP EXPRESSION"));
    } else if (!holds(found.type(), own)) {
      findings.problem(
          subject + " has type " + found.type().declared() + ".",
          alter(
              "ALTER %1$s TYPE %2$s USING %1$s::%2$s"
                  .formatted(own.name(), own.type().declared())));
    } else if (own.equals(TableMode.DELETED_AT) && found.notNull()) {
      findings.problem(subject + " is NOT NULL.", alter("ALTER " + own.name() + " DROP NOT NULL"));
    } else {
      return true;
    }
    return false;
  }

  private static boolean holds(ColumnType type, TargetColumn own) {
    if (own.equals(TableMode.POSITION)) {
      return type.name().equals("text")
          || (type.name().equals("varchar")
              && (type.modifier() < 0
                  || type.modifier() - VARCHAR_HEADER >= HistoryPosition.MAX_LENGTH));
    }
    WireType wanted = own.type().wireType();
    return type.wireType() == wanted
        || (wanted == WireType.TIMESTAMPTZ && type.wireType() == WireType.TIMESTAMP);
  }

  private void checkHistoryConstraints(List<TargetColumn> key) {
    List<TargetColumn> required =
        sourceColumns().stream()
            .filter(c -> c.notNull() && !c.hasDefault() && !c.generated() && !key.contains(c))
            .toList();
    if (!required.isEmpty()) {
      findings.problem(
          "A delete has only its key, so the history %s cannot hold it while %s may not be null."
              .formatted(table.name(), SqlNames.join(required, ", ", TargetColumn::name)),
          alter(
              SqlNames.join(
                  required, ", ", c -> "ALTER " + SqlNames.quote(c.name()) + " DROP NOT NULL")));
    }
    // An index on a column with a default may be the user's own, such as a serial number.
    Set<Long> repeating =
        sourceColumns().stream()
            .filter(column -> key.contains(column) || !column.hasDefault())
            .map(column -> (long) column.ordinal())
            .collect(Collectors.toSet());
    for (CatalogTable.UniqueIndex index : table.indexes()) {
      if (!index.partial() && repeating.containsAll(index.ordinals())) {
        String name = SqlNames.quote(index.name());
        findings.problem(
            "The unique index %s would let the history %s hold only one event for each row."
                .formatted(index.name(), table.name()),
            alter(
                "DROP CONSTRAINT IF EXISTS %s; DROP INDEX IF EXISTS %s.%s"
                    .formatted(name, SqlNames.quote(table.name().schema()), name)));
      }
    }
  }

  private void warnOfOtherIndexes(List<TargetColumn> key) {
    List<Long> ordinals = key.stream().map(column -> (long) column.ordinal()).toList();
    for (CatalogTable.UniqueIndex index : table.indexes()) {
      if (!index.partial() && !index.ordinals().containsAll(ordinals)) {
        findings.warning(
            "The unique index %s on %s also covers deleted rows, so it refuses a value that the source has used again."
                .formatted(index.name(), table.name()),
            "Make it again with WHERE " + TableMode.IS_ACTIVE.name() + ".");
      }
    }
  }

  private Optional<TargetColumn> column(TargetColumn own) {
    return table.targetColumns().stream()
        .filter(column -> column.name().equals(own.name()))
        .findFirst();
  }

  private String alter(String actions) {
    return "Run: ALTER TABLE " + SqlNames.quote(table.name()) + " " + actions + ";";
  }
}
