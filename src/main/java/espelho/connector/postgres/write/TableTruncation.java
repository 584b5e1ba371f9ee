package espelho.connector.postgres.write;

import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SqlNames;
import espelho.model.TableMode;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/** Empties tables according to their modes, without cascading to any other table. */
public final class TableTruncation {
  private TableTruncation() {}

  /**
   * Truncates the tables together. One that is referenced from outside the set cannot be truncated,
   * so its rows are deleted.
   */
  public static void empty(PostgresSession session, List<TableWriter> writers) throws SQLException {
    List<TableWriter> truncated = new ArrayList<>(writers);
    truncated.removeIf(writer -> writer.mode() != TableMode.UPSERT);
    boolean shrunk = true;
    while (shrunk) {
      Set<Long> oids = truncated.stream().map(w -> w.table().oid()).collect(Collectors.toSet());
      shrunk = truncated.removeIf(writer -> isReferencedFromOutside(writer.table(), oids));
    }
    if (!truncated.isEmpty()) {
      session.execute(
          "truncate " + SqlNames.join(truncated, ", ", writer -> writer.table().only()));
    }
    for (TableWriter writer : writers) {
      if (!truncated.contains(writer)) {
        writer.clear(session);
      }
    }
  }

  private static boolean isReferencedFromOutside(CatalogTable table, Set<Long> oids) {
    return table.foreignKeys().stream()
        .anyMatch(key -> Collections.disjoint(key.fromFamily(), oids));
  }
}
