package espelho.connector.sqlserver;

import static espelho.connector.sqlserver.SqlServerSession.quote;
import static java.util.stream.Collectors.joining;

import espelho.connector.sqlserver.FilterParser.Term;
import espelho.model.CheckFindings.Finding;
import espelho.model.EspelhoException;
import espelho.model.SourceColumn;
import espelho.model.SourceTable;
import espelho.model.SourceTypeCategory;
import espelho.model.TableName;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A captured table's {@code filter}, as SQL that selects the same rows from the table and from its
 * change tables.
 */
public final class RowFilter {
  public static final RowFilter NONE = new RowFilter(null, List.of(), null);

  private final @Nullable TableName table;
  private final List<Term> terms;
  private final @Nullable Finding refusal;

  private RowFilter(@Nullable TableName table, List<Term> terms, @Nullable Finding refusal) {
    this.table = table;
    this.terms = terms;
    this.refusal = refusal;
  }

  /** A filter that is refused has no columns, and throws when it is asked for SQL. */
  public static RowFilter of(@Nullable String filter, SourceTable table) {
    if (filter == null) {
      return NONE;
    }
    try {
      return new RowFilter(table.name(), FilterParser.parse(filter, table), null);
    } catch (FilterRefusal refused) {
      return new RowFilter(table.name(), List.of(), refused.about(table.name()));
    }
  }

  public boolean isPresent() {
    return table != null;
  }

  public Optional<Finding> refusal() {
    return Optional.ofNullable(refusal);
  }

  public List<SourceColumn> columns() {
    return terms.stream().flatMap(term -> Stream.ofNullable(term.column())).distinct().toList();
  }

  /** A change row with NULL in one of these lacks a value that the filter needs. */
  public List<SourceColumn> notNullColumns() {
    return columns().stream().filter(column -> !column.nullable()).toList();
  }

  /** The columns that have one value in all rows that match, as in {@code a = 1 AND b = 'x'}. */
  public List<SourceColumn> pinnedColumns() {
    return PinnedColumns.of(terms);
  }

  /** The statement, so that an error that it raises is put down to this filter. */
  public SourceStatement in(SourceStatement statement) {
    return new SourceStatement(statement.name(), statement.shape(), this);
  }

  Optional<TableName> table() {
    return Optional.ofNullable(table);
  }

  /** A server's message without the filter's text constants, which may be values of rows. */
  String withoutConstants(String message) {
    String rest = message;
    for (Term term : terms) {
      if (term.sql().endsWith("'")) {
        rest =
            rest.replace(
                term.sql().substring(term.sql().indexOf('\'')).replaceAll("(?<=.)''(?=.)", "'"),
                "'...'");
      }
    }
    return rest;
  }

  /** The condition on the table's own rows, in parentheses; empty without a filter. */
  public String condition() {
    return condition(column -> quote(column.name()));
  }

  /** The same as a WHERE clause, with a leading blank. */
  public String where() {
    return isPresent() ? " WHERE " + condition() : "";
  }

  /**
   * What follows FROM in a query of the change rows that match, or that may match because they lack
   * a value of {@link #notNullColumns}.
   *
   * @param selected all columns that the query uses, as entries of a select list
   * @param range a condition on the change table's own columns
   */
  public String changeRows(String changeTable, List<String> selected, String range) {
    String rows = changeTable + " WHERE " + range;
    if (!isPresent()) {
      return rows;
    }
    // Nothing says that a change table's column has its source's collation, and an identity column
    // becomes an integer. The derived table restores both, and leaves COLLATE free for the filter.
    String list =
        Stream.concat(
                selected.stream().distinct(),
                columns().stream().map(column -> asInSource(column) + " AS " + alias(column)))
            .collect(joining(", "));
    String orLacking =
        notNullColumns().stream()
            .map(column -> " OR " + alias(column) + " IS NULL")
            .collect(joining());
    return "(SELECT %s FROM %s) AS [__$rows] WHERE %s%s"
        .formatted(list, rows, condition(RowFilter::alias), orLacking);
  }

  private static String asInSource(SourceColumn column) {
    return column.kind() == SourceTypeCategory.DECIMAL
        ? "CAST(" + quote(column.name()) + " AS " + SqlServerTypes.declared(column) + ")"
        : quote(column.name()) + SqlServerTypes.collateClause(column);
  }

  private static String alias(SourceColumn column) {
    return "[__$filter" + column.id() + "]";
  }

  private String condition(Function<SourceColumn, String> name) {
    if (refusal != null) {
      throw new EspelhoException(EspelhoException.Kind.MISCONFIGURED, refusal.toString());
    }
    return isPresent()
        ? terms.stream()
            .map(term -> term.column() == null ? term.sql() : name.apply(term.column()))
            .collect(joining(" ", "(", ")"))
        : "";
  }
}
