package espelho.query.store;

import espelho.connector.postgres.catalog.CatalogTable.Column;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SqlNames;
import espelho.model.TableName;
import java.sql.SQLException;
import java.util.Collection;
import java.util.List;
import java.util.Map;

/** Reads the quarantine outside a run, for the tools. The control tables must exist. */
public record QuarantineReader(ControlTables schema) {
  /** The column of {@link #values} that names the broken rules. */
  public static final String REASON = RunStagingTable.REASON;

  /** The number of entries of each of these tables that has some, by the table's stored name. */
  public Map<String, Long> counts(PostgresSession session, Collection<TableName> targets)
      throws SQLException {
    Object names = targets.stream().map(TableName::toString).toArray(String[]::new);
    return session.queryMap(
        "select target_table, pg_catalog.count(*) from %s where target_table = any (?::pg_catalog.text[]) group by 1"
            .formatted(schema.table(QuarantineTable.NAME)),
        row -> row.getString(1),
        row -> row.getLong(2),
        names);
  }

  /**
   * A subquery of one table's entries, with these columns and {@link #REASON}. Its parameter is the
   * table's stored name. The offset keeps the casts away from other tables' entries.
   */
  public String values(List<Column> columns) {
    return "(select %s, q.reason as %s from %s q where q.target_table = ? offset 0)"
        .formatted(
            SqlNames.join(columns, ", ", it -> QuarantineTable.value(it) + " as " + it.quoted()),
            REASON,
            schema.table(QuarantineTable.NAME));
  }

  /** How to get the rows out of quarantine. */
  public String remedy() {
    return "Correct them at the source so that a run reads them again; or correct the rules, or their row_data in %s.%s, and use run --replay-quarantine."
        .formatted(schema.name(), QuarantineTable.NAME);
  }
}
