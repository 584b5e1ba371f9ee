package espelho.postgres;

import espelho.config.PostgresSettings;
import espelho.model.TableBinding;
import espelho.model.TableName;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;

/** Reads the mapped tables' columns for a task that has no connection to the target. */
public final class TargetColumns {
  private TargetColumns() {}

  /**
   * The tables as they are now. One that is gone is left as it was, for the committer to report.
   */
  public static List<TableBinding> refresh(PostgresSettings settings, List<TableBinding> tables) {
    List<TableName> names = tables.stream().map(TableBinding::target).toList();
    try (Session session = new Connector(settings).open("espelho columns")) {
      Map<TableName, CatalogueTable> live =
          Catalogue.read(session, catalogue -> catalogue.describe(names));
      return tables.stream()
          .map(
              table -> {
                CatalogueTable found = live.get(table.target());
                return found == null ? table : table.withAlteredColumns(found.targetColumns());
              })
          .toList();
    } catch (SQLException e) {
      throw Errors.explain(e, "looking for altered columns");
    }
  }
}
