package espelho.connector.sqlserver;

/** The PostgreSQL type that holds every value of a SQL Server column, as the job reads it. */
public final class PostgresTypeMapping {
  private static final int MICROSECONDS = 6;

  private PostgresTypeMapping() {}

  public static String of(SourceColumn column) {
    int digits = Math.min(column.scale(), MICROSECONDS);
    return switch (column.type()) {
      case "bit" -> "boolean";
      case "tinyint", "smallint" -> "smallint";
      case "int" -> "integer";
      case "bigint", "real", "date", "xml" -> column.type();
      case "float" -> "double precision";
      case "decimal", "numeric", "money", "smallmoney" ->
          "numeric(" + column.precision() + "," + column.scale() + ")";
      case "char", "nchar" -> "char(" + column.maxCharacters() + ")";
      case "varchar", "nvarchar" ->
          column.isLarge() ? "text" : "varchar(" + column.maxCharacters() + ")";
      case "time" -> "time(" + digits + ")";
      case "smalldatetime", "datetime", "datetime2" -> "timestamp(" + digits + ")";
      case "datetimeoffset" -> "timestamptz(" + digits + ")";
      case "uniqueidentifier" -> "uuid";
      case "text",
          "ntext",
          "sql_variant",
          "hierarchyid",
          "geography",
          "geometry",
          "json",
          "vector" ->
          "text";
      // Binary types, rowversion, and the users' own CLR types.
      default -> "bytea";
    };
  }

  /** A time's seventh digit has no room in PostgreSQL. */
  public static boolean cuts(SourceColumn column) {
    return of(column).startsWith("time") && column.scale() > MICROSECONDS;
  }
}
