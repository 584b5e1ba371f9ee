package espelho.encode;

import static espelho.encode.bytes.BadMessageException.printable;

import espelho.encode.bytes.BadValueException;
import espelho.model.EspelhoException;
import espelho.model.IdentifierNames;
import espelho.model.Mask;
import espelho.model.TableBinding;
import espelho.model.TargetColumn;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Maps source field names to target columns, and caches the result for each name. */
final class FieldColumnMapper {
  /**
   * {@code column} is an index into the table's columns, or one of the constants. {@code uncutName}
   * is the name that the column would have without PostgreSQL's limit, if it is near enough that
   * another name could be cut to it.
   */
  record Route(String field, int column, @Nullable String uncutName, @Nullable Mask mask) {
    /** The field is excluded, maps to a generated column, or is left to a backfill. */
    static final int SKIPPED = -1;

    static final int DROPPED = -2;
    static final int AMBIGUOUS = -3;
  }

  private static final Logger LOG = LoggerFactory.getLogger(FieldColumnMapper.class);

  /** Cache limits, as a producer can send unlimited names. Other names are resolved on each use. */
  private static final int MAX_CACHED_NAMES = 4096;

  private static final int MAX_CACHED_LENGTH = 256;

  private final TableBinding binding;
  private final Map<String, Route> byName = new HashMap<>();
  private final List<Route> lastOrder = new ArrayList<>();
  private final Map<Integer, Route> firstCutRoutes = new HashMap<>();
  private boolean loggedUnnamed;

  FieldColumnMapper(TableBinding binding) {
    this.binding = binding;
  }

  /** Routes the field at this index of a row. Fast if the previous row had the same field there. */
  Route route(int index, String field) {
    if (index < lastOrder.size() && lastOrder.get(index).field().equals(field)) {
      return lastOrder.get(index);
    }
    Route route = byName.get(field);
    if (route == null) {
      int column = resolve(field);
      route =
          column < 0
              ? new Route(field, column, null, null)
              : new Route(field, column, uncutName(field), maskOf(field, column));
      boolean cache = byName.size() < MAX_CACHED_NAMES && field.length() <= MAX_CACHED_LENGTH;
      if (route.column() == Route.DROPPED) {
        logDropped(field, cache);
      }
      if (!cache) {
        return route;
      }
      byName.put(field, route);
    }
    if (index < lastOrder.size()) {
      lastOrder.set(index, route);
    } else if (index == lastOrder.size() && index < MAX_CACHED_NAMES) {
      lastOrder.add(route);
    }
    return route;
  }

  /**
   * Refuses the second of two long names that are cut to one column's. Sparse rows may never hold
   * both, and would overwrite each other's values.
   */
  void requireOwnColumn(Route route) {
    String uncutName = route.uncutName();
    if (uncutName == null) {
      return;
    }
    Route first = firstCutRoutes.putIfAbsent(route.column(), route);
    if (first != null && !uncutName.equalsIgnoreCase(first.uncutName())) {
      throw new EspelhoException(
          EspelhoException.Kind.MISCONFIGURED,
          "The fields %s and %s of %s are both bound for the column %s of %s, since PostgreSQL keeps 63 bytes of a name. Give one another column under the table's columns setting, or list it under exclude_columns."
              .formatted(
                  printable(first.field()),
                  printable(route.field()),
                  binding.source(),
                  binding.columns().get(route.column()).name(),
                  binding.target()));
    }
  }

  private @Nullable Mask maskOf(String field, int column) {
    List<TargetColumn> columns = binding.columns();
    return binding
        .shaping()
        .maskOf(field, columns.get(column), binding.rules(), columns)
        .orElse(null);
  }

  private @Nullable String uncutName(String field) {
    String name = binding.rules().columnName(field);
    // A cut leaves up to three bytes unused, since it keeps whole characters.
    return name.getBytes(StandardCharsets.UTF_8).length >= IdentifierNames.POSTGRES_MAX_BYTES - 3
        ? name
        : null;
  }

  BadValueException ambiguity(String field) {
    if (binding.collidesWithMode(field)) {
      return new BadValueException(
          "the field %s is bound for a column that mode %s fills"
              .formatted(printable(field), binding.mode()),
          "Give it another column under the table's columns setting, or list it under exclude_columns.");
    }
    return new BadValueException(
        "the field %s could mean any of the columns %s"
            .formatted(
                printable(field), candidates(field).stream().map(TargetColumn::name).toList()),
        "Name the one you mean under the table's columns setting, in double quotes.");
  }

  private int resolve(String field) {
    if (binding.rules().excludes(field)) {
      return Route.SKIPPED;
    }
    List<TargetColumn> candidates = candidates(field);
    if (candidates.isEmpty() && !binding.collidesWithMode(field)) {
      // Nothing is lost if the job is about to add the column and backfill it.
      return binding.backfillsColumns() ? Route.SKIPPED : Route.DROPPED;
    } else if (candidates.size() != 1) {
      return Route.AMBIGUOUS;
    }
    TargetColumn column = candidates.get(0);
    return column.generated() ? Route.SKIPPED : binding.columns().indexOf(column);
  }

  private List<TargetColumn> candidates(String field) {
    return binding.rules().candidates(field, binding.columns());
  }

  private void logDropped(String field, boolean withName) {
    if (withName && binding.rules().addsColumns()) {
      LOG.warn(
          "The field {} of {} has no column in {} yet. The job adds one, but does not backfill the earlier rows of a history table.",
          printable(field),
          binding.source(),
          binding.target());
    } else if (withName) {
      LOG.warn(
          "The field {} of {} has no column in {} and is dropped. Add the column, or list the"
              + " field under exclude_columns.",
          printable(field),
          binding.source(),
          binding.target());
    } else if (!loggedUnnamed) {
      loggedUnnamed = true;
      LOG.warn("Further fields of {} are dropped and counted, but not named.", binding.source());
    }
  }
}
