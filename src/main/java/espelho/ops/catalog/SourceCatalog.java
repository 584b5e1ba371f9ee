package espelho.ops.catalog;

import espelho.config.QuerySourceSettings;
import espelho.config.SqlServerSettings;
import espelho.model.EspelhoException;
import espelho.model.Findings;
import espelho.model.TableName;
import espelho.query.source.SourceUrl;
import java.math.BigInteger;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A source's catalogue. Every failure is an {@link EspelhoException}. */
public interface SourceCatalog extends AutoCloseable {

  /**
   * A source table or view.
   *
   * @param key the columns that tell its rows apart, or none
   */
  record Outline(TableName name, List<Attribute> columns, List<String> key) {}

  /**
   * A source column.
   *
   * @param type PostgreSQL's type for its values
   * @param unreadable why the job cannot read it, completing "it is", or null
   * @param lossy the type holds less than the source's does
   */
  record Attribute(
      String name, String type, boolean notNull, @Nullable String unreadable, boolean lossy) {}

  /**
   * What numbers a column's rows at the source.
   *
   * @param last the last number that it gave out, or null if none
   * @param sequence null for SQL Server's identity, which no other column can draw from
   */
  record Counter(BigInteger increment, @Nullable BigInteger last, @Nullable TableName sequence) {}

  /** Connects to a pipeline's source. Each type of source that has a catalog supplies one. */
  @FunctionalInterface
  interface Factory {
    SourceCatalog open();
  }

  /** For a query source, whose URL names either kind of database. */
  static SourceCatalog of(QuerySourceSettings query) {
    String url = query.url().resolve().strip();
    return url.startsWith(SourceUrl.SQL_SERVER)
        ? new SqlServerSourceCatalog(SourceUrl.sqlServer(url, query), false)
        : new PostgresSourceCatalog(SourceUrl.postgres(url, query));
  }

  /** For a source that is read through change data capture. */
  static SourceCatalog of(SqlServerSettings capture) {
    return new SqlServerSourceCatalog(capture, true);
  }

  /** Where a table is that names no schema. */
  String defaultSchema();

  /** The users' own tables that the login can see. */
  List<TableName> tables();

  /** Those that exist, by the names as written. */
  Map<TableName, Outline> describe(List<TableName> written);

  /** By table as written, then by column. A counter that cannot be read is reported. */
  Map<TableName, Map<String, Counter>> counters(List<TableName> written, Findings findings);

  /** The T-SQL that these tables, spelled exactly, still need before they can be followed. */
  default List<String> preparations(List<TableName> tables) {
    return List.of();
  }

  @Override
  void close();
}
