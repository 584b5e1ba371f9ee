package espelho.ops.catalog;

import espelho.config.QuerySourceSettings;
import espelho.config.SqlServerSettings;
import espelho.connector.sqlserver.schema.SchemaReader;
import espelho.model.CheckFindings;
import espelho.model.EspelhoException;
import espelho.model.SourceSequence;
import espelho.model.SourceTable;
import espelho.model.TableName;
import espelho.query.source.SourceUrl;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** Inspects a source for the tools. Fails with {@link EspelhoException}. */
public interface SourceInspector extends AutoCloseable {

  /** Connects to a pipeline's source. Each type of source that has a catalog supplies one. */
  @FunctionalInterface
  interface Factory {
    SourceInspector open();
  }

  /** For a query source, whose URL names either kind of database. */
  static SourceInspector of(QuerySourceSettings query) {
    String url = query.url().resolve().strip();
    return url.startsWith(SourceUrl.SQL_SERVER)
        ? new SqlServerSourceInspector(SourceUrl.sqlServer(url, query), false)
        : new PostgresSourceInspector(SourceUrl.postgres(url, query));
  }

  /** For a source that is read through change data capture. */
  static SourceInspector of(SqlServerSettings capture) {
    return new SqlServerSourceInspector(capture, true);
  }

  /** The server's default schema, whose tables are mapped into the target's default schema. */
  String defaultSchema();

  /** The user-created tables that the login can see. */
  List<TableName> tables();

  /** The tables that exist, by their names as written in the pipeline file. */
  Map<TableName, MappingCandidate> describe(List<TableName> written);

  /** The visible tables other than these, which {@link #describe} gave. */
  default List<TableName> unmapped(Map<TableName, MappingCandidate> described) {
    Set<TableName> mapped =
        described.values().stream().map(MappingCandidate::name).collect(Collectors.toSet());
    return tables().stream().filter(table -> !mapped.contains(table)).sorted().toList();
  }

  /** The identities and sequences, by table as written and column. Warns of unreadable ones. */
  Map<TableName, Map<String, SourceSequence>> counters(
      List<TableName> written, CheckFindings findings);

  /**
   * The lines of T-SQL that enable capture for those of these exactly named tables that lack it.
   * Warns of what capture does to the application.
   */
  default List<String> captureSql(List<TableName> tables, CheckFindings findings) {
    return List.of();
  }

  /** A clause that says why capture cannot be enabled for a table, if it cannot. */
  default Optional<String> captureObstacle(SourceTable table) {
    return Optional.empty();
  }

  /**
   * The names of a table's computed columns, each with those of the columns that it reads. One
   * whose definition is hidden counts as reading them all.
   */
  Map<String, List<String>> computedInputs(SourceTable table);

  /** The rest of the schema, if the source is a SQL Server. It lasts until this is closed. */
  default Optional<SchemaReader> schema() {
    return Optional.empty();
  }

  @Override
  void close();
}
