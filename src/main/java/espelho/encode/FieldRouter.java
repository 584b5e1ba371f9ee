package espelho.encode;

import espelho.encode.bytes.BadValueException;
import espelho.model.TableBinding;
import espelho.model.TargetColumn;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Decides, once for each name, what becomes of a source field. */
final class FieldRouter {
  /**
   * @param column an index into the table's columns, or one of the constants
   */
  record Route(String field, int column) {
    /** Excluded, or bound for a generated column. */
    static final int SKIPPED = -1;

    static final int DROPPED = -2;
    static final int AMBIGUOUS = -3;
  }

  private static final Logger LOG = LoggerFactory.getLogger(FieldRouter.class);

  /** A producer may invent names without end. Past these bounds they are resolved each time. */
  private static final int REMEMBERED_NAMES = 4096;

  private static final int REMEMBERED_LENGTH = 256;
  private static final Pattern UNPRINTABLE = Pattern.compile("\\p{Cc}");

  private final TableBinding binding;
  private final Map<String, Route> byName = new HashMap<>();
  private final List<Route> lastOrder = new ArrayList<>();
  private boolean reportedUnnamed;

  FieldRouter(TableBinding binding) {
    this.binding = binding;
  }

  /** The route of a row's field. Most rows list their fields as the row before them did. */
  Route route(int index, String field) {
    if (index < lastOrder.size() && lastOrder.get(index).field().equals(field)) {
      return lastOrder.get(index);
    }
    Route route = byName.get(field);
    if (route == null) {
      route = new Route(field, resolve(field));
      boolean remember = byName.size() < REMEMBERED_NAMES && field.length() <= REMEMBERED_LENGTH;
      if (route.column() == Route.DROPPED) {
        report(field, remember);
      }
      if (!remember) {
        return route;
      }
      byName.put(field, route);
    }
    if (index < lastOrder.size()) {
      lastOrder.set(index, route);
    } else if (index == lastOrder.size() && index < REMEMBERED_NAMES) {
      lastOrder.add(route);
    }
    return route;
  }

  BadValueException ambiguity(String field) {
    if (binding.collidesWithMode(field)) {
      return BadValueException.of(
          "the field "
              + printable(field)
              + " is bound for a column that mode "
              + binding.mode()
              + " fills",
          "Give it another column under the table's columns setting, or list it under exclude_columns.");
    }
    return BadValueException.of(
        "the field "
            + printable(field)
            + " could mean any of the columns "
            + candidates(field).stream().map(TargetColumn::name).toList(),
        "Name the one you mean under the table's columns setting, in double quotes.");
  }

  /** A name from a message, made safe for a log line. */
  static String printable(String field) {
    String shown =
        field.length() > REMEMBERED_LENGTH ? field.substring(0, REMEMBERED_LENGTH) + "..." : field;
    return UNPRINTABLE.matcher(shown).replaceAll("?");
  }

  private int resolve(String field) {
    if (binding.rules().excludes(field)) {
      return Route.SKIPPED;
    }
    List<TargetColumn> candidates = candidates(field);
    if (candidates.size() != 1) {
      return candidates.isEmpty() && !binding.collidesWithMode(field)
          ? Route.DROPPED
          : Route.AMBIGUOUS;
    }
    TargetColumn column = candidates.get(0);
    return column.generated() ? Route.SKIPPED : binding.columns().indexOf(column);
  }

  private List<TargetColumn> candidates(String field) {
    return binding.rules().candidates(field, binding.columns());
  }

  private void report(String field, boolean byItsName) {
    if (byItsName) {
      LOG.warn(
          "The field {} of {} has no column in {} and is dropped. Add the column, or list the"
              + " field under exclude_columns.",
          printable(field),
          binding.source(),
          binding.target());
    } else if (!reportedUnnamed) {
      reportedUnnamed = true;
      LOG.warn("Further fields of {} are dropped and counted, but not named.", binding.source());
    }
  }
}
