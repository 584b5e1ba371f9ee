package espelho.lab.sqlserver.sql;

import espelho.lab.sqlserver.engine.CatalogObject;
import espelho.lab.sqlserver.engine.Column;
import espelho.lab.sqlserver.engine.Database;
import espelho.lab.sqlserver.engine.DatabaseSecurity;
import espelho.lab.sqlserver.engine.SqlError;
import espelho.lab.sqlserver.engine.SqlType;
import espelho.lab.sqlserver.engine.SystemVersioning;
import espelho.lab.sqlserver.engine.Table;
import espelho.lab.sqlserver.engine.TableConstraint;
import espelho.lab.sqlserver.engine.TableIndex;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The functions that read a property of an object. Each gives NULL for one that the session cannot
 * see.
 */
final class ObjectFunctions {
  private ObjectFunctions() {}

  static void register(Map<String, Function<FunctionCall, CompiledExpression>> all) {
    all.put(
        "object_definition",
        call ->
            call.nullOnNullInput(
                SqlType.of("nvarchar(max)"),
                v ->
                    visible(call, call.database(), (Integer) v[0])
                        .flatMap(object -> definition(call, object))
                        .orElse(null)));
    all.put(
        "objectproperty",
        call ->
            call.nullOnNullInput(
                SqlType.INT,
                v ->
                    visible(call, call.database(), (Integer) v[0])
                        .map(object -> property(call.database(), object, (String) v[1]))
                        .orElse(null)));
    all.put(
        "columnproperty",
        call ->
            call.nullOnNullInput(
                SqlType.INT,
                v ->
                    visible(call, call.database(), (Integer) v[0])
                        .flatMap(object -> call.database().findTable(object.objectId()))
                        .map(table -> columnProperty(table, (String) v[1], (String) v[2]))
                        .orElse(null)));
    all.put(
        "col_name",
        call ->
            call.nullOnNullInput(
                SqlType.SYSNAME,
                v ->
                    visible(call, call.database(), (Integer) v[0])
                        .flatMap(object -> call.database().findTable(object.objectId()))
                        .stream()
                        .flatMap(table -> table.columns().stream())
                        .filter(column -> column.id() == ((Number) v[1]).intValue())
                        .findAny()
                        .map(Column::name)
                        .orElse(null)));
  }

  static Optional<CatalogObject> visible(FunctionCall call, Database database, int objectId) {
    return CatalogObject.find(database, objectId)
        .filter(
            object ->
                database
                    .security()
                    .visibilityFor(call.session().user())
                    .sees(object.securableId()));
  }

  private static Optional<String> definition(FunctionCall call, CatalogObject object) {
    if (object.parentId() == 0 || object.type().equals("TR")) {
      if (object.type().equals("U")) {
        return Optional.empty();
      }
      throw SqlError.unsupported("the text of a module");
    }
    DatabaseSecurity security = call.database().security();
    if (!security
        .visibilityFor(call.session().user())
        .seesDefinition(security.objects().id(object.parentId()).orElseThrow())) {
      return Optional.empty();
    }
    Table table = call.database().findTable(object.parentId()).orElseThrow();
    for (TableConstraint constraint : table.constraints()) {
      if (constraint instanceof TableConstraint.Check check && check.name().equals(object.name())) {
        return Optional.of(check.violation().definition());
      }
    }
    return table.columns().stream()
        .filter(column -> CatalogObject.defaultId(table, column) == object.objectId())
        .findAny()
        .map(Column::defaultDefinition);
  }

  private static @Nullable Integer columnProperty(Table table, String name, String property) {
    if (!property.equalsIgnoreCase("GeneratedAlwaysType")) {
      throw SqlError.unsupported("the column property " + property);
    }
    return table.columns().stream()
        .filter(column -> column.name().equalsIgnoreCase(name))
        .filter(any -> table.database().server().platform().isAtLeast(13))
        .findAny()
        .map(table.versioning()::roleOf)
        .orElse(null);
  }

  private static @Nullable Object property(
      Database database, CatalogObject object, String property) {
    Optional<Table> table = database.findTable(object.objectId());
    String type = object.type();
    return switch (property.toLowerCase(Locale.ROOT)) {
      case "tabletemporaltype" ->
          database.server().platform().isAtLeast(13)
              ? table.map(SystemVersioning::typeOf).orElse(null)
              : null;
      case "tableismemoryoptimized" -> table.map(any -> false).orElse(null);
      case "tablehasidentity" ->
          table.map(it -> it.columns().stream().anyMatch(Column::identity)).orElse(null);
      case "tablehasprimarykey" ->
          table.map(it -> it.indexes().stream().anyMatch(TableIndex::primaryKey)).orElse(null);
      case "ismsshipped" -> ObjectViews.isShipped(object);
      case "istable", "isusertable" -> type.equals("U");
      case "isview" -> type.equals("V");
      case "isprocedure" -> type.equals("P");
      case "istrigger" -> type.equals("TR");
      case "isscalarfunction" -> type.equals("FN");
      case "isinlinefunction" -> type.equals("IF");
      case "istablefunction" -> type.equals("TF");
      case "isprimarykey" -> type.equals("PK");
      case "isforeignkey" -> type.equals("F");
      default -> throw SqlError.unsupported("the object property " + property);
    };
  }
}
