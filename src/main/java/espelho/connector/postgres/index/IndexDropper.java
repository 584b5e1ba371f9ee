package espelho.connector.postgres.index;

import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.write.TableWriter;
import espelho.model.CheckFindings;
import espelho.model.EspelhoException;
import java.sql.SQLException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Empties tables for their loads, and records and drops their secondary indexes in the same
 * transaction. An index is dropped only once its definition has been tried on the empty table.
 *
 * @param keepsUnique a duplicate is to become a dead letter, so its row must be refused when
 *     written
 */
public record IndexDropper(PostgresSession session, DroppedIndexTable store, boolean keepsUnique) {
  private static final Logger LOG = LoggerFactory.getLogger(IndexDropper.class);

  /** Within the caller's transaction. */
  public void empty(List<TableWriter> writers) throws SQLException {
    Map<TableWriter, List<String>> before = new LinkedHashMap<>();
    // TRUNCATE makes an invalid index valid, so they are chosen before it.
    for (TableWriter writer : TableWriter.truncatable(writers)) {
      if (writer.table().kind() == 'r') {
        before.put(writer, DdlSession.run(session, Map.of(), () -> droppable(writer)));
      }
    }
    TableWriter.empty(session, writers);
    for (Map.Entry<TableWriter, List<String>> table : before.entrySet()) {
      if (!table.getValue().isEmpty()) {
        PostgresSession.Action dropping = () -> drop(table.getKey(), table.getValue());
        DdlSession.run(session, Map.of(), dropping.asWork());
      }
    }
  }

  private List<String> droppable(TableWriter writer) throws SQLException {
    return IndexCatalog.droppable(session, writer.table(), writer.key(), keepsUnique);
  }

  private void drop(TableWriter writer, List<String> names) throws SQLException {
    CatalogTable table = writer.table();
    Optional<CheckFindings.Finding> obstacle = IndexCatalog.missingRight(session, table);
    if (obstacle.isEmpty()) {
      obstacle = store.obstacle(session, table.oid());
    }
    if (obstacle.isPresent()) {
      LOG.warn("{} is loaded with its indexes in place. {}", table.name(), obstacle.get());
      return;
    }
    store.createIfMissing(session);
    List<DroppedIndex> earlier = store.read(session, List.of(table.name()));
    // Chosen again, now that the table is locked.
    for (String name : droppable(writer).stream().filter(names::contains).toList()) {
      // An index that still has a row stays. It may be another of that name, which a build reports.
      if (earlier.stream().noneMatch(it -> it.tableOid == table.oid() && it.name().equals(name))) {
        dropIfRebuildable(table, name);
      }
    }
  }

  private void dropIfRebuildable(CatalogTable table, String name) throws SQLException {
    IndexDefinition index = definition(table, name);
    PostgresSession.Action dropping =
        () -> {
          DdlSession.execute(session, "DROP INDEX " + index.quotedOn(table.name()));
          store.add(session, table.name(), table.oid(), index, rehearse(table, index));
        };
    session.savepoint(
        dropping.asWork(),
        error -> PostgresErrors.kind(error) != EspelhoException.Kind.TRANSIENT,
        error -> {
          LOG.warn(
              "The index {} on {} stays in place during the load, since the job could not build it again: {}.",
              name,
              table.name(),
              PostgresErrors.describe(error));
          return false;
        });
  }

  /** Builds the index and undoes that. Returns its body as PostgreSQL then words it. */
  private String rehearse(CatalogTable table, IndexDefinition index) throws SQLException {
    session.execute("savepoint rehearsal");
    session.execute("select set_config('default_tablespace', ?, true)", index.tablespace());
    DdlSession.execute(session, index.create(table.name(), false));
    for (String statement : index.afterCreate(table.name())) {
      DdlSession.execute(session, statement);
    }
    String body = definition(table, index.name()).body();
    session.execute("rollback to rehearsal; release rehearsal");
    return body;
  }

  private IndexDefinition definition(CatalogTable table, String name) throws SQLException {
    return IndexCatalog.find(session, table.name(), name).orElseThrow().definition();
  }
}
