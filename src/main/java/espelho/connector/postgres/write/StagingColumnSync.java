package espelho.connector.postgres.write;

import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SqlNames;
import espelho.model.EspelhoException;
import espelho.model.TargetColumn;
import java.sql.SQLException;
import java.util.Map;
import java.util.stream.Collectors;

/** Gives a staging table the changes made to its live table's columns since the load began. */
final class StagingColumnSync {
  private StagingColumnSync() {}

  /** Within a transaction. Returns whether it altered anything; refuses to round a staged value. */
  static boolean follow(PostgresSession session, CatalogTable staged, CatalogTable live)
      throws SQLException {
    Map<String, TargetColumn> wanted =
        live.targetColumns().stream()
            .collect(Collectors.toMap(TargetColumn::name, column -> column));
    boolean altered = false;
    for (TargetColumn column : staged.targetColumns()) {
      TargetColumn now = wanted.getOrDefault(column.name(), column);
      String name = SqlNames.quote(column.name());
      String alter = "alter table " + SqlNames.quote(staged.name()) + " alter " + name;
      if (!column.generated() && !now.type().equals(column.type())) {
        requireFit(session, staged, column, live, now);
        session.execute(
            "%1$s type %2$s using %3$s::%2$s".formatted(alter, now.type().declared(), name));
        altered = true;
      }
      if (column.notNull() && !now.notNull()) {
        session.execute(alter + " drop not null");
        altered = true;
      }
    }
    return altered;
  }

  private static void requireFit(
      PostgresSession session,
      CatalogTable staged,
      TargetColumn column,
      CatalogTable live,
      TargetColumn now)
      throws SQLException {
    String sql =
        "select exists (select from %1$s where %2$s::%3$s::%4$s::pg_catalog.text operator(pg_catalog.<>) %2$s::pg_catalog.text)"
            .formatted(
                staged.only(),
                SqlNames.quote(column.name()),
                now.type().declared(),
                column.type().declared());
    if (session.one(sql, row -> row.getBoolean(1))) {
      throw new EspelhoException(
          EspelhoException.Kind.MISCONFIGURED,
          "The column %s of %s became %s during its staged load, which would alter values already loaded. Change it back to %s, or change that table's load_suffix."
              .formatted(
                  column.name(), live.name(), now.type().declared(), column.type().declared()));
    }
  }
}
