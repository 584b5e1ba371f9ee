package espelho.connector.sqlserver;

import espelho.model.SourceColumn;
import espelho.model.SourceTypeCategory;
import java.util.List;
import java.util.StringJoiner;
import java.util.regex.Pattern;

/**
 * A bound in a table's key order, as T-SQL conditions. {@link #below} and {@link #atOrAbove} are
 * exact complements, so ranges miss no row even if a value changes on its way to the server.
 *
 * <p>Each value is cast to its column's type: a {@code datetime}, for one, would not equal its own
 * value in any other.
 *
 * @param widenIntegers cast integers to {@code bigint} instead, since a watermark less its overlap
 *     may be outside the column's range
 */
public record KeyBound(List<SourceColumn> columns, List<Object> values, boolean widenIntegers) {
  private static final Pattern COLLATION = Pattern.compile("\\w+");
  private static final Pattern SUPPORTED =
      Pattern.compile(
          "bit|(tiny|small|big)?int|decimal|numeric|(small)?money|n?(var)?char|(var)?binary"
              + "|uniqueidentifier|date|time|smalldatetime|datetime(2|offset)?");

  static boolean supports(SourceColumn column) {
    return SUPPORTED.matcher(column.type()).matches();
  }

  /** The WHERE clause, possibly empty, for one of the ranges between these bounds. */
  public static String where(List<KeyBound> bounds, int range, List<String> parameters) {
    StringJoiner condition = new StringJoiner(" AND ", " WHERE ", "").setEmptyValue("");
    if (range > 0) {
      condition.add(bounds.get(range - 1).atOrAbove(parameters));
    }
    if (range < bounds.size()) {
      condition.add(bounds.get(range).below(parameters));
    }
    return condition.toString();
  }

  public String atOrAbove(List<String> parameters) {
    return compare(0, ">", ">=", parameters);
  }

  public String below(List<String> parameters) {
    return compare(0, "<", "<", parameters);
  }

  public String atOrBelow(List<String> parameters) {
    return compare(0, "<", "<=", parameters);
  }

  /** T-SQL cannot compare tuples. This form lets the server seek on the leading column. */
  private String compare(int index, String strictly, String onLast, List<String> parameters) {
    if (index == columns.size() - 1) {
      return term(index, onLast, parameters);
    }
    return String.format(
        "%s AND (%s OR (%s))",
        term(index, strictly + "=", parameters),
        term(index, strictly, parameters),
        compare(index + 1, strictly, onLast, parameters));
  }

  private String term(int index, String operator, List<String> parameters) {
    SourceColumn column = columns.get(index);
    String text = ValueReader.text(values.get(index));
    String left = SqlServerSession.quote(column.name()) + " " + operator + " ";
    if (values.get(index) instanceof byte[]) {
      return left + text;
    }
    parameters.add(text);
    // Compared with Unicode text, a varchar column is converted, sorts differently and cannot use
    // its index.
    String collation = column.collation();
    boolean narrowText =
        collation != null
            && !column.type().startsWith("n")
            && COLLATION.matcher(collation).matches();
    boolean widen = widenIntegers && column.kind() == SourceTypeCategory.INTEGER;
    String type = widen ? "bigint" : SqlServerTypes.declared(column);
    return left + "CAST(?" + (narrowText ? " COLLATE " + collation : "") + " AS " + type + ")";
  }

  /** The values are a row's, which stay out of logs. */
  @Override
  public String toString() {
    return "KeyBound" + columns;
  }
}
