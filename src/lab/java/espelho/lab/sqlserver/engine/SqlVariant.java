package espelho.lab.sqlserver.engine;

/** A sql_variant value, which carries its own type. */
public record SqlVariant(SqlType type, Object value) {
  public static SqlVariant of(String type, Object value) {
    SqlType base = SqlType.of(type);
    return new SqlVariant(base, TypeConversions.store(value, base));
  }
}
