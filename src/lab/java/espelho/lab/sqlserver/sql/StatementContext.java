package espelho.lab.sqlserver.sql;

import espelho.lab.sqlserver.engine.Database;
import espelho.lab.sqlserver.engine.SqlError;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** The session, variables and common table expressions that a statement can refer to. */
record StatementContext(
    ClientSession session,
    Map<String, TypedValue> variables,
    Map<String, SyntaxTree.DerivedTable> commonTables) {
  TypedValue variable(String name) {
    TypedValue variable = variables.get(name);
    if (variable == null) {
      throw SqlError.unknown(137, "Must declare the scalar variable \"" + name + "\".");
    }
    return variable;
  }

  StatementContext with(SyntaxTree.DerivedTable commonTable) {
    Map<String, SyntaxTree.DerivedTable> all = new HashMap<>(commonTables);
    all.put(commonTable.alias().toLowerCase(Locale.ROOT), commonTable);
    return new StatementContext(session, variables, all);
  }

  /** The database that a name of up to three parts belongs to. */
  Database databaseOf(SyntaxTree.Name name) {
    return name.database().isEmpty()
        ? session.database()
        : session
            .databases()
            .find(name.database())
            .orElseThrow(() -> new SqlError(208, "Invalid object name '" + name + "'."));
  }

  TypedValue evaluate(SyntaxTree.Expr expression) {
    CompiledExpression value =
        new ExpressionCompiler(this, new ColumnScope(List.of(), null)).compile(expression);
    return new TypedValue(value.type(), value.evaluate(new RowFrame(new Object[0], null)));
  }
}
