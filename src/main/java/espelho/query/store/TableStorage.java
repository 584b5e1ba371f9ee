package espelho.query.store;

import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SqlNames;
import espelho.model.TableName;
import java.sql.SQLException;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Which relation a target table is, and which files hold its rows.
 *
 * @param files {@code oid:relfilenode} of the table or of each of its partitions
 */
public record TableStorage(long relation, List<String> files) {
  private static final String READ =
      """
      select n.nspname, t.relname, t.oid,
        array(select c.oid || ':' || c.relfilenode from pg_catalog.pg_class c
              where c.oid = any (t.oid || array(select relid::pg_catalog.oid from pg_catalog.pg_partition_tree(t.oid)))
              order by c.oid)
      from pg_catalog.unnest(?::pg_catalog.text[]) wanted
      join pg_catalog.pg_class t on t.oid = pg_catalog.to_regclass(wanted)
      join pg_catalog.pg_namespace n on n.oid = t.relnamespace
      """;

  /** Leaves out a table that does not exist. */
  public static Map<TableName, TableStorage> of(
      PostgresSession session, Collection<TableName> tables) throws SQLException {
    return session
        .query(
            READ,
            row ->
                Map.entry(
                    new TableName(row.getString(1), row.getString(2)),
                    new TableStorage(
                        row.getLong(3), List.of((String[]) row.getArray(4).getArray()))),
            (Object) tables.stream().map(SqlNames::quote).distinct().toArray(String[]::new))
        .stream()
        .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue));
  }

  /**
   * Whether a part has other files than it had, as after TRUNCATE. A restored dump numbers the
   * parts anew, so none of them is compared.
   */
  public boolean isRewrittenSince(TableStorage earlier) {
    Set<String> parts = earlier.files.stream().map(TableStorage::part).collect(Collectors.toSet());
    Set<String> known = Set.copyOf(earlier.files);
    return files.stream().anyMatch(file -> parts.contains(part(file)) && !known.contains(file));
  }

  private static String part(String file) {
    return file.substring(0, file.indexOf(':'));
  }
}
