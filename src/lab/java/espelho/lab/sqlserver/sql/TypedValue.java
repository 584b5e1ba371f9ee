package espelho.lab.sqlserver.sql;

import espelho.lab.sqlserver.engine.SqlType;
import espelho.lab.sqlserver.engine.TypeConversions;
import org.jspecify.annotations.Nullable;

/** A value with its type: a literal, a parameter or a variable. */
public record TypedValue(SqlType type, @Nullable Object value) {
  TypedValue castTo(SqlType wanted) {
    return new TypedValue(wanted, TypeConversions.cast(value, type, wanted));
  }
}
