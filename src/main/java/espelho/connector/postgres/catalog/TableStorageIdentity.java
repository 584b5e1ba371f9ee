package espelho.connector.postgres.catalog;

import espelho.commit.store.TableIdentity;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.ResultArrays;
import espelho.model.TableName;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Which relation a target table is, and which files hold its rows. Comparing two readings shows a
 * table that someone has recreated or truncated. A query source stores this form, and a stream the
 * shorter {@link TableIdentity}.
 *
 * @param files {@code oid:relfilenode} of the table and of each of its partitions
 */
public record TableStorageIdentity(long relation, List<String> files) {
  private static final String READ =
      """
      select n.nspname, c.relname, c.oid,
        (select oid from pg_catalog.pg_database where datname = pg_catalog.current_database()) as database,
        array(select part.oid || ':' || part.relfilenode from pg_catalog.pg_class part
          where part.oid = any (c.oid || %s) order by part.oid) as files
      from unnest(?::pg_catalog.name[], ?::pg_catalog.name[]) as wanted (nspname, relname)
      join pg_catalog.pg_namespace n using (nspname)
      join pg_catalog.pg_class c on c.relnamespace = n.oid and c.relname = wanted.relname
      """
          .formatted(CatalogQueries.PARTITIONS);

  /** Leaves out tables that do not exist. Takes no lock. */
  public static Map<TableName, TableStorageIdentity> of(
      PostgresSession session, Collection<TableName> tables) throws SQLException {
    return read(
        session,
        tables,
        row -> new TableStorageIdentity(row.getLong("oid"), ResultArrays.texts(row, "files")));
  }

  /** As {@link #of}, in the form that a stream stores. Partitioned tables have no file. */
  public static Map<TableName, TableIdentity> identities(
      PostgresSession session, Collection<TableName> tables) throws SQLException {
    return read(
        session,
        tables,
        row -> new TableIdentity(row.getLong("database"), row.getLong("oid"), fileNodes(row)));
  }

  private static Set<Long> fileNodes(ResultSet row) throws SQLException {
    return ResultArrays.texts(row, "files").stream()
        .map(file -> Long.parseLong(file.substring(file.indexOf(':') + 1)))
        .filter(fileNode -> fileNode != 0)
        .collect(Collectors.toSet());
  }

  /**
   * Whether the table or a partition has a new file, as after TRUNCATE. A restored dump gives them
   * new oids, so none of them is compared.
   */
  public boolean isRewrittenSince(TableStorageIdentity earlier) {
    Set<String> oids =
        earlier.files.stream().map(TableStorageIdentity::oid).collect(Collectors.toSet());
    Set<String> known = Set.copyOf(earlier.files);
    return files.stream().anyMatch(file -> oids.contains(oid(file)) && !known.contains(file));
  }

  private static String oid(String file) {
    return file.substring(0, file.indexOf(':'));
  }

  private static <T> Map<TableName, T> read(
      PostgresSession session, Collection<TableName> tables, PostgresSession.RowReader<T> reader)
      throws SQLException {
    String[] schemas = tables.stream().map(TableName::schema).toArray(String[]::new);
    String[] names = tables.stream().map(TableName::name).toArray(String[]::new);
    return session.queryMap(READ, PostgresCatalog::name, reader, schemas, names);
  }
}
