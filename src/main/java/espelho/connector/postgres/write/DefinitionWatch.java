package espelho.connector.postgres.write;

import espelho.connector.postgres.catalog.CatalogQueries;
import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.ResultArrays;
import espelho.connector.postgres.session.SqlNames;
import espelho.model.EspelhoException;
import espelho.model.TableMode;
import java.sql.SQLException;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Notices that a table's definition is no longer the one that was read. Of an upsert table's unique
 * indexes, only those on its key count. No statement depends on the others, and {@code
 * rebuild_indexes} drops and builds them between commits.
 */
final class DefinitionWatch {
  /** An empty key stands for every unique index. */
  private static final String FINGERPRINTS =
      """
      select c.oid, w.key, %s
      from unnest(?::pg_catalog.oid[], ?::pg_catalog.text[]) as w (oid, key) join pg_catalog.pg_class c using (oid)
      """
          .formatted(
              CatalogQueries.fingerprint(
                  "(w.key = '{}' or "
                      + CatalogQueries.isIndexOn("w.key::pg_catalog.int2[]")
                      + ")"));

  private static final String PARTITIONS =
      "select "
          + CatalogQueries.PARTITION_NAMES
          + " as partitions from pg_catalog.pg_class c where c.oid = ?::pg_catalog.oid";

  private static final String ALL_INDEXES = "{}";

  /** {@code key} is an array of column numbers. */
  private record Subject(long oid, String key) {}

  /** By table OID, the keys of the tables whose other unique indexes do not count. */
  private final Map<Long, String> keys = new HashMap<>();

  /** Those tables' fingerprints without the other indexes. */
  private final Map<Subject, Long> narrowed = new HashMap<>();

  /** Called once. Both fingerprints come from one statement, so no change can fall between them. */
  void watchOnlyKeysOf(PostgresSession session, Collection<TableWriter> writers)
      throws SQLException {
    List<TableWriter> upserted =
        writers.stream().filter(writer -> writer.mode() == TableMode.UPSERT).toList();
    List<Subject> subjects =
        upserted.stream()
            .flatMap(
                writer -> Stream.of(new Subject(writer.table().oid(), ALL_INDEXES), byKey(writer)))
            .toList();
    Map<Subject, Long> now = read(session, subjects);
    for (TableWriter writer : upserted) {
      CatalogTable table = writer.table();
      Long fingerprint = now.get(byKey(writer));
      // Otherwise it has changed already, which its first write will find.
      if (fingerprint != null
          && Long.valueOf(table.fingerprint())
              .equals(now.get(new Subject(table.oid(), ALL_INDEXES)))) {
        keys.put(table.oid(), byKey(writer).key);
        narrowed.put(byKey(writer), fingerprint);
      }
    }
  }

  /** Fails as transient, so that the definitions are read again. */
  void requireUnchanged(PostgresSession session, List<CatalogTable> tables) throws SQLException {
    Map<Subject, Long> now = read(session, tables.stream().map(this::subject).toList());
    for (CatalogTable table : tables) {
      if (!narrowed
          .getOrDefault(subject(table), table.fingerprint())
          .equals(now.get(subject(table)))) {
        throw new EspelhoException(
            EspelhoException.Kind.TRANSIENT,
            "The definition of %s has changed, and must be read again.%s"
                .formatted(table.name(), partitionChanges(session, table)));
      }
    }
  }

  private Subject subject(CatalogTable table) {
    return new Subject(table.oid(), keys.getOrDefault(table.oid(), ALL_INDEXES));
  }

  private static Subject byKey(TableWriter writer) {
    return new Subject(
        writer.table().oid(),
        "{" + SqlNames.join(writer.key(), ",", column -> "" + column.ordinal()) + "}");
  }

  private static Map<Subject, Long> read(PostgresSession session, List<Subject> subjects)
      throws SQLException {
    return session.queryMap(
        FINGERPRINTS,
        row -> new Subject(row.getLong(1), row.getString(2)),
        row -> row.getLong(3),
        subjects.stream().mapToLong(Subject::oid).toArray(),
        subjects.stream().map(Subject::key).toArray(String[]::new));
  }

  /** Attaching or detaching a partition adds or removes rows without the source's knowledge. */
  private static String partitionChanges(PostgresSession session, CatalogTable table)
      throws SQLException {
    StringBuilder changes = new StringBuilder();
    for (List<String> now :
        session.query(PARTITIONS, row -> ResultArrays.texts(row, "partitions"), table.oid())) {
      for (String name : table.partitions()) {
        changes.append(now.contains(name) ? "" : " " + name + " is no longer a partition of it.");
      }
      for (String name : now) {
        changes.append(
            table.partitions().contains(name) ? "" : " " + name + " is now a partition of it.");
      }
    }
    return changes.isEmpty()
        ? ""
        : changes
            + " If rows came or went that way, the replica differs from the source: run verify.";
  }
}
