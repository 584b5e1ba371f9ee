package espelho.lab.sqlserver.sql;

import espelho.lab.sqlserver.engine.SqlError;
import espelho.lab.sqlserver.engine.SqlType;
import espelho.lab.sqlserver.sql.SyntaxTree.Expr;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.TreeSet;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Evaluates one SELECT over its compiled FROM clause: WHERE, GROUP BY, ROW_NUMBER, ORDER BY, the
 * select list, DISTINCT and TOP.
 */
final class SelectPlan {
  private final SyntaxTree.Select select;
  private final Relation from;
  private final ExpressionCompiler expressions;
  private final ColumnScope scope;
  private final List<Integer> key;
  private final List<ResultColumn> fields = new ArrayList<>();
  private final List<CompiledExpression> outputs = new ArrayList<>();
  private final Predicate<RowFrame> where;
  private final Function<RowFrame, KeyRange> range;

  SelectPlan(SyntaxTree.Select select, Relation from, ExpressionCompiler expressions) {
    this.select = select;
    this.from = from;
    this.expressions = expressions;
    scope = expressions.scope();
    key = from.storage() == null ? List.of() : from.storage().key();
    ExpressionCompiler filter = expressions.fresh();
    where = filter.filter(select.where());
    if (!filter.scope().derived().isEmpty()) {
      throw new SqlError(
          147, "An aggregate or a windowed function may not appear in the WHERE clause.");
    }
    range =
        KeyRange.of(key.isEmpty() ? null : select.where(), key.isEmpty() ? -1 : key.get(0), filter);
    select.items().forEach(this::addOutput);
  }

  Relation relation() {
    SortKey order = SortKey.of(select.orderBy(), this::sortValue);
    Predicate<RowFrame> having = expressions.filter(select.having());
    boolean grouped =
        !select.groupBy().isEmpty()
            || scope.derived().stream().anyMatch(AggregateCall::isAggregate);
    boolean presorted =
        select.orderBy().isEmpty()
            || (!grouped && scope.derived().isEmpty() && isInKeyOrder(select.orderBy()));
    boolean backwards =
        presorted && !select.orderBy().isEmpty() && select.orderBy().get(0).descending();
    Function<RowFrame, Stream<RowFrame>> input =
        grouped ? groups() : numbered(outer -> scan(outer, backwards));
    CompiledExpression top =
        select.top() == null
            ? null
            : expressions.fresh().compile(select.top()).castTo(SqlType.BIGINT);
    SortKey distinct = select.distinct() ? SortKey.ascending(outputs) : null;
    CompiledExpression[] columns = outputs.toArray(CompiledExpression[]::new);
    return new Relation(
        fields,
        outer -> {
          Stream<RowFrame> frames = input.apply(outer).filter(having);
          Stream<Object[]> rows =
              (presorted ? frames : order.sort(frames)).map(frame -> project(columns, frame));
          if (distinct != null) {
            rows = rows.filter(new TreeSet<>(distinct)::add);
          }
          return top == null
              ? rows
              : rows.limit((Long) top.evaluate(new RowFrame(new Object[0], outer)));
        });
  }

  private void addOutput(SyntaxTree.SelectItem item) {
    if (item.expression() != null) {
      CompiledExpression value = expressions.compile(item.expression());
      int column = scope.find(item.expression());
      outputs.add(value);
      fields.add(
          new ResultColumn(
              "", item.name(), value.type(), column < 0 || from.fields().get(column).nullable()));
      return;
    }
    int before = fields.size();
    for (int i = 0; i < from.fields().size(); i++) {
      if (item.name().isEmpty() || item.name().equalsIgnoreCase(from.fields().get(i).source())) {
        outputs.add(scope.column(i));
        fields.add(from.fields().get(i));
      }
    }
    if (fields.size() == before) {
      throw new SqlError(
          107,
          "The column prefix '"
              + item.name()
              + "' does not match with a table name or alias name.");
    }
  }

  /** ORDER BY resolves a select-list position or alias before a source column. */
  private CompiledExpression sortValue(Expr expression) {
    if (expression instanceof SyntaxTree.Literal literal
        && literal.constant().value() instanceof Integer position) {
      return outputs.get(position - 1);
    }
    return IntStream.range(0, fields.size())
        .filter(
            i ->
                expression instanceof SyntaxTree.Name name
                    && name.qualifier().isEmpty()
                    && name.last().equalsIgnoreCase(fields.get(i).name()))
        .mapToObj(outputs::get)
        .findFirst()
        .orElseGet(() -> expressions.compile(expression));
  }

  private boolean isInKeyOrder(List<SyntaxTree.Order> order) {
    return order.size() <= key.size()
        && IntStream.range(0, order.size())
            .allMatch(
                i ->
                    order.get(i).descending() == order.get(0).descending()
                        && scope.find(order.get(i).expression()) == key.get(i)
                        && !isHiddenByAlias(key.get(i)));
  }

  private boolean isHiddenByAlias(int column) {
    return select.items().stream()
        .anyMatch(
            item ->
                item.expression() != null
                    && item.name().equalsIgnoreCase(from.fields().get(column).name())
                    && scope.find(item.expression()) != column);
  }

  private Stream<RowFrame> scan(@Nullable RowFrame outer, boolean backwards) {
    KeyRange bounds = range.apply(new RowFrame(new Object[0], outer));
    Stream<Object[]> rows =
        key.isEmpty()
            ? from.rows().apply(outer)
            : from.storage().scan(bounds.low(), bounds.high(), backwards);
    return rows.map(row -> new RowFrame(row, outer)).filter(where);
  }

  private Function<RowFrame, Stream<RowFrame>> groups() {
    ExpressionCompiler grouping = expressions.fresh();
    SortKey groupKey = SortKey.ascending(select.groupBy().stream().map(grouping::compile).toList());
    for (int column : scope.references()) {
      if (!grouping.scope().references().contains(column)) {
        throw new SqlError(
            8120,
            "Column '"
                + from.fields().get(column).name()
                + "' is not contained in either an aggregate function or the GROUP BY clause.");
      }
    }
    if (!scope.derived().stream().allMatch(AggregateCall::isAggregate)) {
      throw SqlError.unsupported("ROW_NUMBER over groups");
    }
    List<AggregateCall> aggregates =
        scope.derived().stream()
            .map(call -> AggregateCall.of((SyntaxTree.Call) call, expressions.fresh()))
            .toList();
    boolean onlyKeyBounds =
        scope.derived().stream().allMatch(call -> isMinOrMaxOfKey((SyntaxTree.Call) call));
    int width = from.fields().size();
    return outer -> {
      Collection<List<RowFrame>> groups =
          !select.groupBy().isEmpty()
              ? groupKey.group(scan(outer, false)).values()
              : List.of(
                  (onlyKeyBounds
                          ? Stream.concat(firstWithKey(outer, false), firstWithKey(outer, true))
                          : scan(outer, false))
                      .toList());
      return groups.stream()
          .map(
              group -> {
                Object[] row =
                    Arrays.copyOf(
                        group.isEmpty() ? new Object[0] : group.get(0).row(),
                        width + aggregates.size());
                for (int i = 0; i < aggregates.size(); i++) {
                  row[width + i] = aggregates.get(i).evaluate(group);
                }
                return new RowFrame(row, outer);
              });
    };
  }

  private boolean isMinOrMaxOfKey(SyntaxTree.Call aggregate) {
    return !key.isEmpty()
        && aggregate.name().key().matches("min|max")
        && scope.find(aggregate.arguments().get(0)) == key.get(0);
  }

  private Stream<RowFrame> firstWithKey(@Nullable RowFrame outer, boolean backwards) {
    return scan(outer, backwards)
        .filter(frame -> frame.row()[key.get(0)] != null)
        .findFirst()
        .stream();
  }

  private Function<RowFrame, Stream<RowFrame>> numbered(
      Function<RowFrame, Stream<RowFrame>> input) {
    if (scope.derived().isEmpty()) {
      return input;
    }
    int width = from.fields().size();
    if (scope.derived().size() == 1
        && scope.derived().get(0) instanceof SyntaxTree.RowNumber only
        && only.partition().isEmpty()
        && isInKeyOrder(only.order())) {
      return outer -> {
        AtomicLong number = new AtomicLong();
        return scan(outer, only.order().get(0).descending())
            .map(
                frame -> {
                  Object[] row = Arrays.copyOf(frame.row(), width + 1);
                  row[width] = number.incrementAndGet();
                  return new RowFrame(row, outer);
                });
      };
    }
    List<Consumer<List<RowFrame>>> windows = new ArrayList<>();
    for (Expr expression : scope.derived()) {
      SyntaxTree.RowNumber window = (SyntaxTree.RowNumber) expression;
      SortKey partition =
          SortKey.ascending(window.partition().stream().map(expressions.fresh()::compile).toList());
      SortKey order = SortKey.of(window.order(), expressions.fresh()::compile);
      int slot = width + windows.size();
      windows.add(
          frames ->
              partition
                  .group(order.sort(frames.stream()))
                  .values()
                  .forEach(
                      group ->
                          IntStream.range(0, group.size())
                              .forEach(i -> group.get(i).row()[slot] = i + 1L)));
    }
    return outer -> {
      List<RowFrame> frames =
          input
              .apply(outer)
              .map(frame -> new RowFrame(Arrays.copyOf(frame.row(), width + windows.size()), outer))
              .toList();
      windows.forEach(window -> window.accept(frames));
      return frames.stream();
    };
  }

  private static Object[] project(CompiledExpression[] columns, RowFrame frame) {
    Object[] row = new Object[columns.length];
    for (int i = 0; i < columns.length; i++) {
      row[i] = columns[i].evaluate(frame);
    }
    return row;
  }
}
