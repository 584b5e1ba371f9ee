package espelho.connector.postgres;

import espelho.config.PostgresSettings;
import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.catalog.PostgresCatalog;
import espelho.connector.postgres.session.SessionFactory;
import espelho.model.TableBinding;
import espelho.model.TableName;
import java.util.List;
import java.util.Map;

/** Reads the mapped tables' current columns, for a task that has no connection to the target. */
public final class TargetColumnReader {
  private TargetColumnReader() {}

  /** Returns updated bindings. A missing table keeps its own, for the committer to report. */
  public static List<TableBinding> refresh(PostgresSettings settings, List<TableBinding> tables) {
    List<TableName> names = tables.stream().map(TableBinding::target).toList();
    Map<TableName, CatalogTable> live =
        SessionFactory.withSession(
            settings,
            "espelho columns",
            "looking for altered columns",
            session -> PostgresCatalog.describe(session, names));
    return tables.stream()
        .map(
            table -> {
              CatalogTable found = live.get(table.target());
              return found == null ? table : table.withAlteredColumns(found.targetColumns());
            })
        .toList();
  }
}
