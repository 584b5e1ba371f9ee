package espelho.connector.postgres.catalog;

import static java.util.Objects.requireNonNull;

import espelho.connector.postgres.session.PostgresSession;
import espelho.model.ColumnType;
import espelho.model.TableName;
import espelho.model.WireType;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** The types of some tables' columns, with their base and element types. */
final class TypeCatalog {
  private static final String SQL =
      """
      with recursive used (oid) as (
        select atttypid from pg_attribute where attrelid = any (?::oid[]) and attnum > 0
        union
        select part from used join pg_type t using (oid), unnest(array[t.typbasetype, t.typelem]) part)
      select t.oid, n.nspname, t.typname, t.typtype, t.typbasetype, t.typtypmod, t.typnotnull,
        t.typdefault is not null as has_default, format_type(t.oid, null) as printed,
        case when t.typcategory = 'A' then t.typelem else 0 end as element,
        has_schema_privilege(n.oid, 'USAGE') as usable
      from used join pg_type t using (oid) join pg_namespace n on n.oid = t.typnamespace
      """;

  /** One row of {@code pg_type}; {@code base} is 0 except for a domain. */
  record Type(
      TableName name,
      String printed,
      boolean isEnum,
      long base,
      int modifier,
      long element,
      boolean notNull,
      boolean hasDefault,
      boolean usable) {}

  private final Map<Long, Type> byOid;

  TypeCatalog(PostgresSession session, long[] tables) throws SQLException {
    byOid = session.queryMap(SQL, row -> row.getLong("oid"), TypeCatalog::type, tables);
  }

  /** The type, followed by the type under each domain, down to the base type. */
  List<Type> chain(long oid) {
    List<Type> chain = new ArrayList<>();
    for (long next = oid; next != 0; next = chain.get(chain.size() - 1).base()) {
      chain.add(requireNonNull(byOid.get(next)));
    }
    return chain;
  }

  Type base(long oid) {
    List<Type> chain = chain(oid);
    return chain.get(chain.size() - 1);
  }

  ColumnType resolve(long oid, int declaredModifier, String declared) {
    int modifier = chain(oid).stream().mapToInt(Type::modifier).reduce(declaredModifier, Math::max);
    Type base = base(oid);
    ColumnType element =
        base.element() == 0
            ? null
            : resolve(base.element(), modifier, chain(base.element()).get(0).printed());
    return new ColumnType(nameOf(base), declared, modifier, base.isEnum(), element);
  }

  /** Qualifies a user's type named like a built-in one, so that it is not encoded as that. */
  private static String nameOf(Type type) {
    String name = type.name().name();
    boolean shadowsBuiltIn =
        !type.name().schema().equals("pg_catalog")
            && !name.equals("citext")
            && new ColumnType(name, name, -1, false, null).wireType() != WireType.LITERAL;
    return shadowsBuiltIn ? type.name().toString() : name;
  }

  private static Type type(ResultSet row) throws SQLException {
    return new Type(
        new TableName(row.getString("nspname"), row.getString("typname")),
        row.getString("printed"),
        row.getString("typtype").equals("e"),
        row.getLong("typbasetype"),
        row.getInt("typtypmod"),
        row.getLong("element"),
        row.getBoolean("typnotnull"),
        row.getBoolean("has_default"),
        row.getBoolean("usable"));
  }
}
