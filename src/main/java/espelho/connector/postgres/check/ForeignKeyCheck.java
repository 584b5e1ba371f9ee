package espelho.connector.postgres.check;

import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.catalog.TableStorageIdentity;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SqlNames;
import espelho.model.CheckFindings;
import espelho.model.TableName;
import java.sql.SQLException;
import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Checks the mapped tables' foreign keys and triggers. Tables are written in no particular order,
 * so foreign keys cannot be enforced. Espelho then sets {@code session_replication_role} to {@code
 * replica}, as PostgreSQL's logical replication does.
 */
public final class ForeignKeyCheck {

  private ForeignKeyCheck() {}

  public static boolean needReplicaRole(Collection<CatalogTable> tables) {
    return tables.stream().anyMatch(table -> !table.foreignKeys().isEmpty());
  }

  /**
   * Lasts for the session. A role whose default is already {@code replica} needs no grant. Managed
   * services may allow the SET statement where they refuse {@code set_config}.
   */
  public static void becomeReplica(PostgresSession session) throws SQLException {
    if (!session
        .queryOne("show session_replication_role", row -> row.getString(1))
        .equals("replica")) {
      session.execute("set session_replication_role = replica");
    }
  }

  /**
   * As a side effect, calls {@link #becomeReplica} if the tables need it.
   *
   * @param otherTargets the pipeline's tables that another writer fills, which count as mapped
   */
  public static void check(
      PostgresSession session,
      String role,
      Collection<CatalogTable> tables,
      Set<TableName> otherTargets,
      CheckFindings findings)
      throws SQLException {
    Set<Long> mapped =
        tables.stream().map(CatalogTable::oid).collect(Collectors.toCollection(HashSet::new));
    if (!otherTargets.isEmpty()) {
      TableStorageIdentity.of(session, otherTargets)
          .values()
          .forEach(other -> mapped.add(other.relation()));
    }
    List<String> keys = keysFrom(mapped, tables);
    boolean replica = !keys.isEmpty();
    for (CatalogTable table : tables) {
      for (CatalogTable.ForeignKey key : table.foreignKeys()) {
        if (Collections.disjoint(key.fromFamily(), mapped)) {
          findings.problem(
              "The table %s is not mapped, and references %s through the foreign key %s."
                  .formatted(key.from(), table.name(), key.name()),
              "Map it too, or run: ALTER TABLE %s DROP CONSTRAINT %s;"
                  .formatted(SqlNames.quote(key.from()), SqlNames.quote(key.name())));
        }
      }
      table.triggers().forEach(trigger -> warnOf(trigger, table, replica, findings));
    }
    if (replica) {
      checkGrant(session, role, keys, findings);
    }
  }

  /** Calls {@link #becomeReplica}, and returns false if the role may not. */
  public static boolean tryBecomeReplica(PostgresSession session) throws SQLException {
    try {
      becomeReplica(session);
      return true;
    } catch (SQLException e) {
      if (!PostgresErrors.state(e).equals(PostgresErrors.NO_PRIVILEGE)) {
        throw e;
      }
      return false;
    }
  }

  private static void checkGrant(
      PostgresSession session, String role, List<String> keys, CheckFindings findings)
      throws SQLException {
    if (!tryBecomeReplica(session)) {
      String grant =
          session.majorVersion() >= 15
              ? "GRANT SET ON PARAMETER session_replication_role TO %s;"
              : "ALTER ROLE %s SET session_replication_role = replica;";
      findings.problem(
          "Rows may arrive before the rows they reference, which foreign keys would refuse: %s."
              .formatted(CheckFindings.abbreviate(keys)),
          "To let Espelho write as a replica, run: " + grant.formatted(SqlNames.quote(role)));
    }
  }

  private static void warnOf(
      CatalogTable.Trigger trigger, CatalogTable table, boolean replica, CheckFindings findings) {
    String subject = "The trigger " + trigger.name() + " on " + table.name();
    if (replica && trigger.firing() == 'O') {
      findings.warning(
          subject + " will not fire: foreign keys make Espelho set session_replication_role.",
          "If it should, run: ALTER TABLE %s ENABLE ALWAYS TRIGGER %s;"
              .formatted(SqlNames.quote(table.name()), SqlNames.quote(trigger.name())));
    } else if (trigger.beforeRow() && (replica || trigger.firing() != 'R')) {
      findings.warning(
          subject + " can change rows as Espelho writes them; if it skips one, the job stops.",
          "Make sure that it leaves the source's columns alone.");
    }
  }

  private static List<String> keysFrom(Set<Long> mapped, Collection<CatalogTable> tables) {
    return tables.stream()
        .flatMap(table -> table.foreignKeys().stream())
        .filter(key -> !Collections.disjoint(key.fromFamily(), mapped))
        .map(key -> key.name() + " on " + key.from())
        .distinct()
        .toList();
  }
}
