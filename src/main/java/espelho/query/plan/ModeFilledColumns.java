package espelho.query.plan;

import static espelho.connector.postgres.session.SqlNames.quote;
import static java.util.Objects.requireNonNull;

import espelho.config.ExtractionSettings;
import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.catalog.CatalogTable.Column;
import espelho.model.CheckFindings;
import espelho.model.IdentifierNames;
import espelho.model.TableMode;
import espelho.model.TargetColumn;
import espelho.model.WireType;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The target columns that a mode fills itself: the period, or the soft-delete flag and time. */
public final class ModeFilledColumns {
  public static final String IS_ACTIVE = TableMode.IS_ACTIVE.name();
  public static final String DELETED_AT = TableMode.DELETED_AT.name();

  /** A column that a mode needs, the types that it may have, and the type to advise. */
  private record Stamp(String name, Set<WireType> types, String advised) {}

  private ModeFilledColumns() {}

  /** The value of each stamp column, in order. A row that was just read is not deleted. */
  public static List<@Nullable Object> values(QueryTable table, @Nullable String period) {
    return switch (table.mode()) {
      case SNAPSHOT_RECONCILE_SOFT_DELETE -> Arrays.<@Nullable Object>asList(true, null);
      case PERIOD_SNAPSHOT -> Arrays.<@Nullable Object>asList(requireNonNull(period));
      default -> List.of();
    };
  }

  /** The value of the period column, or null if the table has none. */
  public static @Nullable String period(QueryTable table, ZonedDateTime start, String label) {
    Column column = table.columns().period();
    return column == null
        ? null
        : switch (column.target().type().wireType()) {
          case DATE -> start.toLocalDate().toString();
          case TIMESTAMP -> DateTimeFormatter.ISO_LOCAL_DATE_TIME.format(start);
          case TIMESTAMPTZ -> DateTimeFormatter.ISO_OFFSET_DATE_TIME.format(start);
          default -> label;
        };
  }

  /** The mode's stamp columns. Missing ones are left out, and reported as problems. */
  static List<Column> find(
      ExtractionSettings settings, CatalogTable table, CheckFindings findings) {
    List<Column> stamps = new ArrayList<>();
    for (Stamp stamp : needed(settings)) {
      List<Column> found =
          IdentifierNames.matchingInPostgres(stamp.name(), table.columns(), Column::name);
      TargetColumn first = found.isEmpty() ? null : found.get(0).target();
      if (first != null && stamp.types().contains(first.type().wireType()) && !first.generated()) {
        stamps.add(found.get(0));
      } else {
        findings.problem(
            "Mode %s needs a %s column %s in %s that it can write."
                .formatted(settings.mode(), stamp.advised(), stamp.name(), table.name()),
            first == null
                ? "Run: ALTER TABLE %s ADD %s %s;"
                    .formatted(quote(table.name()), quote(stamp.name()), stamp.advised())
                : "Change the one that is there.");
      }
    }
    return stamps;
  }

  private static List<Stamp> needed(ExtractionSettings settings) {
    Set<WireType> types = EnumSet.of(WireType.TIMESTAMP, WireType.TIMESTAMPTZ);
    ExtractionSettings.Period period = settings.period();
    if (period != null) {
      boolean days = period.length().isWholeDays();
      types.addAll(days ? Set.of(WireType.TEXT, WireType.DATE) : Set.of(WireType.TEXT));
      return List.of(new Stamp(period.column(), types, days ? "date" : "timestamptz"));
    }
    return settings.mode() == ExtractionSettings.Mode.SNAPSHOT_RECONCILE_SOFT_DELETE
        ? List.of(
            new Stamp(IS_ACTIVE, Set.of(WireType.BOOL), "boolean"),
            new Stamp(DELETED_AT, types, "timestamptz"))
        : List.of();
  }
}
