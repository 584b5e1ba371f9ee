package espelho.query.plan;

import static java.util.Objects.requireNonNull;

import espelho.config.ExtractionSettings;
import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.catalog.CatalogTable.Column;
import espelho.connector.postgres.session.SqlNames;
import espelho.model.Findings;
import espelho.model.NameMatching;
import espelho.model.TableMode;
import espelho.model.WireType;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The target columns that a mode fills itself: the period, or the soft-delete flag and time. */
public final class StampColumns {
  public static final String IS_ACTIVE = TableMode.IS_ACTIVE.name();
  public static final String DELETED_AT = TableMode.DELETED_AT.name();

  private StampColumns() {}

  /** The value of each stamp column, in order. A row that was just read is not deleted. */
  public static List<@Nullable Object> values(QueryTable table, @Nullable String period) {
    return switch (table.settings().mode()) {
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
  static List<Column> find(ExtractionSettings settings, CatalogTable table, Findings findings) {
    Set<WireType> times = Set.of(WireType.TIMESTAMP, WireType.TIMESTAMPTZ);
    ExtractionSettings.Period period = settings.period();
    List<Optional<Column>> stamps = new ArrayList<>();
    if (period != null) {
      Set<WireType> types = new HashSet<>(times);
      types.add(WireType.TEXT);
      if (period.length().isWholeDays()) {
        types.add(WireType.DATE);
      }
      stamps.add(
          find(
              period.column(),
              types,
              period.length().isWholeDays() ? "date" : "timestamptz",
              settings,
              table,
              findings));
    } else if (settings.mode() == ExtractionSettings.Mode.SNAPSHOT_RECONCILE_SOFT_DELETE) {
      stamps.add(find(IS_ACTIVE, Set.of(WireType.BOOL), "boolean", settings, table, findings));
      stamps.add(find(DELETED_AT, times, "timestamptz", settings, table, findings));
    }
    return stamps.stream().flatMap(Optional::stream).toList();
  }

  private static Optional<Column> find(
      String name,
      Set<WireType> types,
      String advised,
      ExtractionSettings settings,
      CatalogTable table,
      Findings findings) {
    List<Column> found = NameMatching.matching(name, table.columns(), Column::name);
    Optional<Column> fitting =
        found.stream()
            .findFirst()
            .filter(
                column ->
                    types.contains(column.target().type().wireType())
                        && !column.target().generated());
    if (fitting.isEmpty()) {
      findings.problem(
          "Mode %s needs a %s column %s in %s that it can write."
              .formatted(settings.mode(), advised, name, table.name()),
          found.isEmpty()
              ? "Run: ALTER TABLE %s ADD %s %s;"
                  .formatted(SqlNames.quote(table.name()), SqlNames.quote(name), advised)
              : "Change the one that is there.");
    }
    return fitting;
  }
}
