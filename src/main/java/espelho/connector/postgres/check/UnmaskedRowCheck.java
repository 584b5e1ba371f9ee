package espelho.connector.postgres.check;

import espelho.config.PostgresSettings;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SessionFactory;
import espelho.connector.postgres.session.SqlNames;
import espelho.model.CheckFindings;
import espelho.model.EspelhoException;
import espelho.model.Mask;
import espelho.model.TableBinding;
import espelho.model.TargetColumn;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * Refuses to begin masking a table whose load keeps its rows, while one of them shows a value that
 * its mask would hide. It reads the whole table if there is none.
 */
public final class UnmaskedRowCheck {
  private UnmaskedRowCheck() {}

  public static void check(
      PostgresSettings settings, List<TableBinding> tables, CheckFindings findings) {
    for (TableBinding table : tables) {
      try (PostgresSession session = new SessionFactory(settings).open("espelho check")) {
        check(session, table, findings);
      } catch (EspelhoException e) {
        findings.problem(e);
      }
    }
  }

  public static void check(PostgresSession session, TableBinding table, CheckFindings findings) {
    try {
      List<String> columns = unmaskedColumns(session, table);
      if (!columns.isEmpty()) {
        findings.problem(
            "%s has rows without the mask of %s, and this load erases nothing, so they would stay as they are."
                .formatted(table.target(), CheckFindings.abbreviate(columns)),
            "Delete those rows, or mask those values or set them to NULL yourself.");
      }
    } catch (SQLException e) {
      findings.problem(
          PostgresErrors.explain(
              e, "searching " + table.target() + " for values without their mask"));
    }
  }

  private static List<String> unmaskedColumns(PostgresSession session, TableBinding table)
      throws SQLException {
    List<String> found = new ArrayList<>();
    for (Map.Entry<String, Mask> mask : table.shaping().masks().entrySet()) {
      for (TargetColumn column : table.rules().candidates(mask.getKey(), table.columns())) {
        String text = SqlNames.quote(column.name()) + "::pg_catalog.text collate \"C\"";
        if (session.exists(
            SqlNames.quote(table.target()) + " where " + isUnmasked(text, mask.getValue()))) {
          found.add(column.name());
        }
      }
    }
    return found;
  }

  private static String isUnmasked(String text, Mask mask) {
    if (mask instanceof Mask.KeepLast keepLast) {
      return "pg_catalog.length(pg_catalog.ltrim(%s, '*')) > %s"
          .formatted(text, keepLast.characters());
    }
    return mask instanceof Mask.Hash
        ? "(pg_catalog.length(%1$s) <> %2$s or %1$s ~ '[^0-9a-f]')"
            .formatted(text, Mask.Hash.LENGTH)
        : "%s <> '%s'".formatted(text, Mask.Redact.TEXT);
  }
}
