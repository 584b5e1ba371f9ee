package espelho.e2e.sqlserver;

import java.util.Collection;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** The batches that {@link RealSqlServerDatabase} sends. */
final class TransactSqlBatches {

  private TransactSqlBatches() {}

  /** The login is named like the database, and the session is left in that database. */
  static List<String> createDatabase(String database, String password) {
    String name = quote(database);
    return List.of(
        "CREATE DATABASE " + name + " COLLATE Latin1_General_CI_AS;",
        "CREATE LOGIN " + name + " WITH PASSWORD = " + text(password) + ";",
        "USE " + name + ";",
        "EXEC sys.sp_cdc_enable_db;",
        "CREATE USER " + name + " FOR LOGIN " + name + ";",
        "ALTER ROLE db_datareader ADD MEMBER " + name + ";",
        "GRANT VIEW DATABASE STATE TO " + name + ";");
  }

  static List<String> dropDatabase(String database) {
    String name = quote(database);
    return List.of(
        "EXEC sys.sp_cdc_disable_db;",
        "ALTER DATABASE " + name + " SET SINGLE_USER WITH ROLLBACK IMMEDIATE;",
        "USE master; DROP DATABASE " + name + ";",
        "DROP LOGIN " + name + ";");
  }

  static String createTable(TestTableDefinition table) {
    // CREATE SCHEMA must be alone in its batch.
    return "IF SCHEMA_ID(%s) IS NULL EXEC (%s);\nCREATE TABLE %s (%s, PRIMARY KEY (%s));"
        .formatted(
            text(table.schema()),
            text("CREATE SCHEMA " + quote(table.schema())),
            name(table),
            list(table.columns().keySet(), it -> quote(it) + " " + table.columns().get(it)),
            list(table.key(), TransactSqlBatches::quote));
  }

  static String addColumn(TestTableDefinition table, String column, String type) {
    return "ALTER TABLE " + name(table) + " ADD " + quote(column) + " " + type + ";";
  }

  /** Ends once the instance has its first LSN, without which the job does not start. */
  static String capture(TestTableDefinition table, String instance) {
    return """
        EXEC sys.sp_cdc_enable_table %s, @role_name = NULL, @supports_net_changes = 0;
        WHILE NOT EXISTS (SELECT 1 FROM cdc.change_tables
                          WHERE capture_instance = %s AND start_lsn IS NOT NULL)
          WAITFOR DELAY '00:00:00.200';
        """
        .formatted(naming(table, instance), text(instance));
  }

  static String dropCapture(TestTableDefinition table, String instance) {
    return "EXEC sys.sp_cdc_disable_table " + naming(table, instance) + ";";
  }

  static String transaction(List<DmlStatement> edits) {
    return edits.stream()
        .map(TransactSqlBatches::statement)
        .collect(
            Collectors.joining("\n", "SET XACT_ABORT ON;\nBEGIN TRANSACTION;\n", "\nCOMMIT;\n"));
  }

  /** Cleanup spares all commits that share the mark's time, so this one gets a time of its own. */
  static String commitAndPurgeAllBefore(DmlStatement edit, String instance) {
    return """
        WAITFOR DELAY '00:00:01';
        DECLARE @since datetime = DATEADD(millisecond, -500, GETDATE());
        %sWHILE NOT EXISTS (SELECT 1 FROM cdc.lsn_time_mapping
                          WHERE tran_end_time >= @since AND tran_id <> 0x00)
          WAITFOR DELAY '00:00:00.200';
        DECLARE @mark binary(10) = sys.fn_cdc_get_max_lsn();
        EXEC sys.sp_cdc_cleanup_change_table
          @capture_instance = %s, @low_water_mark = @mark, @threshold = 5000;
        """
        .formatted(transaction(List.of(edit)), text(instance));
  }

  private static String statement(DmlStatement edit) {
    TestTableDefinition table = edit.table();
    if (edit instanceof DmlStatement.Insert insert) {
      Map<String, Object> row = insert.row();
      return "INSERT INTO %s (%s) VALUES (%s);"
          .formatted(
              name(table),
              list(row.keySet(), TransactSqlBatches::quote),
              list(row.keySet(), column -> literal(table, column, row.get(column))));
    } else if (edit instanceof DmlStatement.Update update) {
      return "UPDATE %s SET %s WHERE %s;"
          .formatted(
              name(table),
              equal(table, update.column(), update.value()),
              where(table, update.key()));
    } else if (edit instanceof DmlStatement.Add add) {
      return "UPDATE %s SET %s = %<s + (%s);"
          .formatted(name(table), quote(add.column()), add.amount());
    }
    return "DELETE FROM %s WHERE %s;"
        .formatted(name(table), where(table, ((DmlStatement.Delete) edit).key()));
  }

  private static String where(TestTableDefinition table, List<Object> key) {
    return IntStream.range(0, key.size())
        .mapToObj(i -> equal(table, table.key().get(i), key.get(i)))
        .collect(Collectors.joining(" AND "));
  }

  private static String equal(TestTableDefinition table, String column, Object value) {
    return quote(column) + " = " + literal(table, column, value);
  }

  private static String literal(TestTableDefinition table, String column, Object value) {
    if (value instanceof byte[] bytes) {
      return "CAST(0x"
          + HexFormat.of().formatHex(bytes)
          + " AS "
          + table.columns().get(column)
          + ")";
    } else if (value instanceof DmlStatement.VariantValue typed) {
      return "CAST(" + text(typed.text()) + " AS " + typed.type() + ")";
    } else if (value instanceof String string) {
      return text(string);
    }
    return value == null ? "NULL" : value.toString();
  }

  private static String naming(TestTableDefinition table, String instance) {
    return "@source_schema = %s, @source_name = %s, @capture_instance = %s"
        .formatted(text(table.schema()), text(table.name()), text(instance));
  }

  private static String list(Collection<String> columns, Function<String, String> each) {
    return columns.stream().map(each).collect(Collectors.joining(", "));
  }

  private static String name(TestTableDefinition table) {
    return quote(table.schema()) + "." + quote(table.name());
  }

  private static String quote(String name) {
    return "[" + name.replace("]", "]]") + "]";
  }

  private static String text(String value) {
    return "N'" + value.replace("'", "''") + "'";
  }
}
