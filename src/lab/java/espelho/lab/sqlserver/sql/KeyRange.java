package espelho.lab.sqlserver.sql;

import espelho.lab.sqlserver.engine.SqlError;
import espelho.lab.sqlserver.engine.SqlType;
import espelho.lab.sqlserver.engine.TypeConversions;
import espelho.lab.sqlserver.engine.TypeKind;
import espelho.lab.sqlserver.engine.ValueOrdering;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The range of a table's first key column to scan for a WHERE condition; a null bound is open. The
 * range may be too wide, as the condition is still applied to each row in it.
 */
record KeyRange(@Nullable Object low, @Nullable Object high) {
  private static final KeyRange ALL = new KeyRange(null, null);

  static Function<RowFrame, KeyRange> of(
      SyntaxTree.@Nullable Expr where, int keyColumn, ExpressionCompiler expressions) {
    if (!(where instanceof SyntaxTree.Condition condition)) {
      return frame -> ALL;
    }
    String operator = condition.operator();
    List<SyntaxTree.Expr> operands = condition.operands();
    if (operator.equals("AND") || operator.equals("OR")) {
      List<Function<RowFrame, KeyRange>> parts =
          operands.stream().map(part -> of(part, keyColumn, expressions)).toList();
      return frame ->
          parts.stream()
              .map(part -> part.apply(frame))
              .reduce(operator.equals("AND") ? KeyRange::intersect : KeyRange::span)
              .orElse(ALL);
    }
    if (operator.matches("=|[<>]=?")) {
      for (int side = 0; side < 2; side++) {
        if (expressions.scope().find(operands.get(side)) == keyColumn
            && expressions.isRowIndependent(operands.get(1 - side))) {
          boolean isLow = operator.startsWith(side == 0 ? ">" : "<");
          CompiledExpression bound = expressions.fresh().compile(operands.get(1 - side));
          SqlType keyType = expressions.scope().fields().get(keyColumn).type();
          return frame -> {
            Object value = asKey(bound.evaluate(frame), bound.type(), keyType);
            return operator.equals("=")
                ? new KeyRange(value, value)
                : isLow ? new KeyRange(value, null) : new KeyRange(null, value);
          };
        }
      }
    }
    return frame -> ALL;
  }

  /**
   * Casts a bound to the key's type, or returns null (no bound) if that is unsafe. Rounding is
   * harmless: it moves the bound no further than the next possible key.
   */
  private static @Nullable Object asKey(@Nullable Object value, SqlType type, SqlType keyType) {
    TypeKind kind = keyType.kind();
    boolean sameFamily = kind.family() == type.kind().family();
    if (kind.family() == TypeKind.Family.TEXT || kind.family() == TypeKind.Family.BYTES) {
      return sameFamily && (value instanceof String || value instanceof byte[]) ? value : null;
    } else if (type.kind() != kind
        && (kind == TypeKind.TIME || type.kind() == TypeKind.DATETIMEOFFSET)) {
      return null;
    }
    try {
      return TypeConversions.cast(value, type, keyType);
    } catch (SqlError outsideTheKeysType) {
      return null;
    }
  }

  private KeyRange intersect(KeyRange other) {
    return new KeyRange(
        ValueOrdering.compare(low, other.low) > 0 ? low : other.low,
        other.high == null || (high != null && ValueOrdering.compare(high, other.high) < 0)
            ? high
            : other.high);
  }

  private KeyRange span(KeyRange other) {
    return new KeyRange(
        ValueOrdering.compare(low, other.low) < 0 ? low : other.low,
        high == null || (other.high != null && ValueOrdering.compare(high, other.high) > 0)
            ? high
            : other.high);
  }
}
