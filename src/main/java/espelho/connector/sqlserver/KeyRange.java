package espelho.connector.sqlserver;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The rows from one {@link KeyBound} up to another, as conditions that share no row.
 *
 * <p>T-SQL cannot compare tuples, and a comparison spelled out with OR seeks on the first column at
 * best. So each condition has the one form that an index answers exactly: equality on leading
 * columns, then a range of the next.
 */
public record KeyRange(List<Seek> seeks) {
  public static final KeyRange ALL = new KeyRange(List.of(Seek.ALL));

  /** A condition, possibly empty, with a text parameter for each question mark. */
  public record Seek(String condition, List<String> parameters) {
    static final Seek ALL = new Seek("", List.of());

    Seek and(KeyBound bound, int column, String operator) {
      List<String> more = new ArrayList<>(parameters);
      String term = bound.term(column, operator, more);
      return new Seek(condition.isEmpty() ? term : condition + " AND " + term, more);
    }

    /** The parameters are row values, which stay out of logs. */
    @Override
    public String toString() {
      return "a seek";
    }
  }

  /**
   * The rows at or above one bound and below another; null is no bound. The server must take the
   * first for the lower, and values for equal only if they are the same: see {@link BoundOrder}.
   */
  public static KeyRange between(@Nullable KeyBound from, @Nullable KeyBound to) {
    List<Seek> seeks = new ArrayList<>();
    split(Seek.ALL, 0, from, to, seeks);
    return new KeyRange(seeks);
  }

  /** One statement for the range's rows, given a query without a WHERE clause. */
  public String query(String select) {
    return query(select, RowFilter.NONE);
  }

  /** The same for those of its rows that match a filter. */
  public String query(String select, RowFilter filter) {
    String also = filter.isPresent() ? " AND " + filter.condition() : "";
    return seeks.stream()
        .map(
            seek ->
                select
                    + (seek.condition().isEmpty()
                        ? filter.where()
                        : " WHERE " + seek.condition() + also))
        .collect(joining(" UNION ALL "));
  }

  /** The parameters of {@link #query}. */
  public List<String> parameters() {
    return seeks.stream().flatMap(seek -> seek.parameters().stream()).toList();
  }

  /** Adds the seeks among the rows that equal the bounds on all columns before this one. */
  private static void split(
      Seek prefix, int column, @Nullable KeyBound from, @Nullable KeyBound to, List<Seek> seeks) {
    KeyBound either = from != null ? from : to;
    if (either == null) {
      seeks.add(prefix);
      return;
    }
    boolean last = column == either.columns().size() - 1;
    if (from != null && to != null && !last && from.hasSameValue(column, to)) {
      split(prefix.and(from, column, "="), column + 1, from, to, seeks);
      return;
    }
    if (from != null && !last) {
      split(prefix.and(from, column, "="), column + 1, from, null, seeks);
    }
    if (to == null || !to.isNull(column)) {
      // NULL sorts first, but no comparison matches it.
      boolean withNull = from == null || (last && from.isNull(column));
      if (withNull && either.columns().get(column).nullable()) {
        seeks.add(prefix.and(either, column, KeyBound.IS_NULL));
      }
      Seek inside = prefix;
      if (from != null) {
        String above = last ? ">=" : ">";
        inside = inside.and(from, column, from.isNull(column) ? KeyBound.IS_NOT_NULL : above);
      }
      seeks.add(to == null ? inside : inside.and(to, column, "<"));
    }
    if (to != null && !last) {
      split(prefix.and(to, column, "="), column + 1, null, to, seeks);
    }
  }
}
