package espelho.connector.postgres.check;

import espelho.config.PostgresSettings;
import espelho.connector.postgres.catalog.CatalogQueries;
import espelho.connector.postgres.catalog.PostgresCatalog;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SessionFactory;
import espelho.model.CheckFindings;
import espelho.model.EspelhoException;
import espelho.model.TableBinding;
import espelho.model.TableMode;
import espelho.model.TableName;
import java.sql.SQLException;
import java.util.List;

/**
 * Checks that the server's lock table has room to empty the tables in one transaction.
 *
 * <p>The settings give only its minimum size. It grows into spare shared memory, often to nearly
 * twice that, and no view shows how far. So a larger need is tested by taking that many locks.
 */
public final class LockCapacityCheck {
  /** For the catalog, the control tables and the transaction's own ids. */
  private static final int OTHER_LOCKS = 16;

  /** An additional holder of a lock takes about a third of the memory of a new lock. */
  private static final int HOLDERS_PER_LOCK = 3;

  private static final String SIZE =
      """
      select pg_catalog.current_setting('max_locks_per_transaction')::int,
        pg_catalog.current_setting('max_connections')::int
          + pg_catalog.current_setting('max_prepared_transactions')::int
      """;

  /** A write locks each partition and its indexes. TRUNCATE also locks TOAST and its index. */
  private static final String RELATIONS =
      CatalogQueries.FAMILY
          + """
          select count(*) + count(*) filter (where ? and c.reltoastrelid <> 0) * 2
            + coalesce(sum((select count(*) from pg_index where indrelid = c.oid))
                       filter (where c.relkind = 'r'), 0)
          from family join pg_class c on c.oid = member
          """;

  /** Shared locks with two-part keys, so that they block nobody. They end with the statement. */
  private static final String TRIAL =
      """
      select pg_catalog.count(pg_catalog.pg_try_advisory_xact_lock_shared(pg_catalog.pg_backend_pid(), n))
      from pg_catalog.generate_series(1, ?) n
      """;

  private record Size(int setting, int sessions) {}

  private LockCapacityCheck() {}

  /**
   * Must not run while the job is running: it would count the job's locks twice, and could exhaust
   * the lock table.
   *
   * @param emptied those of the tables that this start will empty
   */
  public static void check(
      PostgresSettings settings,
      List<TableBinding> tables,
      List<TableBinding> emptied,
      CheckFindings findings) {
    try (PostgresSession session = new SessionFactory(settings).open("espelho check")) {
      Size size = session.queryOne(SIZE, row -> new Size(row.getInt(1), row.getInt(2)));
      int locks = tables.size() + relations(session, emptied);
      int holders = emptied.isEmpty() ? 0 : tables.size() * settings.maxConnections();
      int needed = locks + Math.max(0, holders - locks) / HOLDERS_PER_LOCK + OTHER_LOCKS;
      if (needed > (long) size.setting() * size.sessions() && !hasRoom(session, needed)) {
        int most =
            Math.max(needed, tables.size() + relations(session, tables))
                + holders / HOLDERS_PER_LOCK;
        findings.problem(
            "The %s mapped tables need %s locks at once, counting partitions, indexes and TOAST tables, and the target has no room for them with max_locks_per_transaction = %s."
                .formatted(tables.size(), locks, size.setting()),
            "Run: ALTER SYSTEM SET max_locks_per_transaction = %s; on its standbys first, and restart PostgreSQL."
                .formatted(most / size.sessions() + 1));
      }
    } catch (SQLException e) {
      findings.problem(PostgresErrors.explain(e, "counting locks"));
    } catch (EspelhoException e) {
      findings.problem(e);
    }
  }

  private static int relations(PostgresSession session, List<TableBinding> tables)
      throws SQLException {
    return tables.isEmpty()
        ? 0
        : PostgresCatalog.read(session, catalog -> count(session, catalog, tables));
  }

  private static int count(
      PostgresSession session, PostgresCatalog catalog, List<TableBinding> tables)
      throws SQLException {
    int count = 0;
    for (TableMode mode : List.of(TableMode.UPSERT, TableMode.SOFT_DELETE)) {
      List<TableName> names =
          tables.stream().filter(t -> t.mode() == mode).map(TableBinding::target).toList();
      boolean truncates = mode == TableMode.UPSERT;
      count += session.queryOne(RELATIONS, row -> row.getInt(1), catalog.oids(names), truncates);
    }
    return count;
  }

  private static boolean hasRoom(PostgresSession session, int locks) throws SQLException {
    try {
      session.execute(TRIAL, locks);
      return true;
    } catch (SQLException e) {
      if (!PostgresErrors.isOutOfLocks(e)) {
        throw e;
      }
      return false;
    }
  }
}
