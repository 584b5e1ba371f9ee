package espelho.lab.sqlserver.sql;

import espelho.lab.sqlserver.engine.Database;
import espelho.lab.sqlserver.engine.SqlType;
import espelho.lab.sqlserver.engine.TypeConversions;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;

/** A function call being compiled. {@code database} qualifies its name, or is the current one. */
record FunctionCall(SessionState session, Database database, List<CompiledExpression> arguments) {
  SqlType type(int argument) {
    return arguments.get(argument).type();
  }

  /** A function that is NULL if any argument is. The body's result is converted to the type. */
  CompiledExpression returning(SqlType type, Function<Object[], Object> body) {
    return tolerant(
        type, values -> Arrays.asList(values).contains(null) ? null : body.apply(values));
  }

  CompiledExpression tolerant(SqlType type, Function<Object[], Object> body) {
    return new CompiledExpression(
        type,
        frame -> {
          Object[] values = new Object[arguments.size()];
          Arrays.setAll(values, i -> arguments.get(i).in(frame));
          return TypeConversions.store(body.apply(values), type);
        });
  }

  FunctionCall withArgumentsAs(SqlType type) {
    return new FunctionCall(
        session, database, arguments.stream().map(argument -> argument.as(type)).toList());
  }
}
