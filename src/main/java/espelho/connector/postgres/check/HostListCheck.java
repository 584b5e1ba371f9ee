package espelho.connector.postgres.check;

import espelho.config.PostgresSettings;
import espelho.config.ServerAddress;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SessionFactory;
import espelho.model.CheckFindings;
import espelho.model.EspelhoException;
import java.sql.SQLException;

/**
 * Checks that a target's other hosts are standbys of the primary that answered. The driver takes
 * the first host that can write, so a second primary would get rows that belong in the other, and
 * would not see the locks that keep out a second copy.
 */
public final class HostListCheck {
  /** The start time tells two servers from two names of one. */
  private static final String INSTANCE =
      """
      select not pg_catalog.pg_is_in_recovery()
          and pg_catalog.current_setting('transaction_read_only') = 'off',
        extract(epoch from pg_catalog.pg_postmaster_start_time())
      """;

  private record Instance(String systemId, boolean writable, String started) {}

  private HostListCheck() {}

  /** For a running job, which writes nothing until only one primary is left. */
  public static void require(
      PostgresSession primary, PostgresSettings settings, SessionFactory sessions)
      throws SQLException {
    CheckFindings findings = new CheckFindings();
    check(primary, settings, sessions, findings);
    findings.throwIfProblems(EspelhoException.Kind.TRANSIENT);
  }

  static void check(
      PostgresSession primary,
      PostgresSettings settings,
      SessionFactory sessions,
      CheckFindings findings)
      throws SQLException {
    if (settings.addresses().size() == 1) {
      return;
    }
    Instance own = describe(primary);
    for (ServerAddress address : settings.addresses()) {
      if (address.equals(primary.address())) {
        continue;
      }
      String unusable = "The job could not follow a failover to " + address + ".";
      try (PostgresSession session = sessions.openOn(address, "espelho check")) {
        compare(own, describe(session), primary.address() + " and " + address, findings);
      } catch (EspelhoException e) {
        findings.warning(unusable, String.valueOf(e.getMessage()));
      } catch (SQLException e) {
        String failure = PostgresErrors.explain(e, "being checked").getMessage();
        findings.warning(unusable, String.valueOf(failure));
      }
    }
  }

  private static void compare(Instance own, Instance other, String both, CheckFindings findings) {
    if (!own.systemId().isEmpty()
        && !other.systemId().isEmpty()
        && !own.systemId().equals(other.systemId())) {
      findings.problem(
          both + " belong to different PostgreSQL clusters.",
          "List only one primary and its physical standbys under target.host.");
    } else if (other.writable() && !other.started().equals(own.started())) {
      findings.problem(
          both + " are both primaries, as when an old one comes back after a failover.",
          "Stop the one that is out of use or make it a standby, or remove it from target.host.");
    }
  }

  private static Instance describe(PostgresSession session) throws SQLException {
    String systemId = new WalPositionQuery(session).systemId();
    return session.queryOne(
        INSTANCE, row -> new Instance(systemId, row.getBoolean(1), row.getString(2)));
  }
}
