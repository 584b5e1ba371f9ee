package espelho.connector.postgres;

import espelho.commit.resume.TargetState;
import espelho.commit.store.TableIdentity;
import espelho.commit.store.TargetWalPosition;
import espelho.config.PostgresSettings;
import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.catalog.PostgresCatalog;
import espelho.connector.postgres.catalog.TableStorageIdentity;
import espelho.connector.postgres.check.WalPositionQuery;
import espelho.connector.postgres.control.ClaimTable;
import espelho.connector.postgres.control.CommitRecordAvailability;
import espelho.connector.postgres.control.CommitRecordTable;
import espelho.connector.postgres.control.OwnershipTables;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SessionFactory;
import espelho.model.CheckFindings;
import espelho.model.TableBinding;
import espelho.model.TableName;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Reads the target's WAL position, table identities and columns, claims and commit records. */
public final class TargetInspector {

  /** The target's state, and whether it keeps a commit record. */
  public record Report(TargetState state, CommitRecordAvailability record) {
    /**
     * Reports a required record that cannot be kept, and a target with nothing to stand in for it.
     */
    public void check(CheckFindings findings) {
      record.checkRequired(findings);
      String remedy = record.remedy();
      TargetWalPosition server = state.server();
      if (remedy != null && !(server.hasHistory() && server.isIdentified())) {
        findings.warning(
            "Espelho cannot tell whether the target has lost commits in a restore, a move or a failover: the server withholds its %s, and no commit record is kept."
                .formatted(server.hasHistory() ? "system identifier" : "WAL position"),
            "Run verify after each such event, or keep the record. " + remedy);
      }
    }
  }

  private final PostgresSettings settings;
  private final List<TableName> targets;
  private final OwnershipTables tables;
  private final CommitRecordTable records;

  public TargetInspector(PostgresSettings settings, List<TableBinding> bindings, String pipeline) {
    this.settings = settings;
    targets = bindings.stream().map(TableBinding::target).toList();
    tables = new OwnershipTables(settings.controlSchema());
    records = new CommitRecordTable(tables, pipeline);
  }

  /** Inspects over a connection of its own. Changes nothing, and takes no lock. */
  public Report report() {
    return SessionFactory.withSession(
        settings,
        "espelho check",
        "being checked",
        session -> inspect(session, new WalPositionQuery(session).read()));
  }

  /** Rereads the columns. A missing table keeps its binding, for the committer to report. */
  public static List<TableBinding> refreshColumns(
      PostgresSettings settings, List<TableBinding> bindings) {
    List<TableName> names = bindings.stream().map(TableBinding::target).toList();
    Map<TableName, CatalogTable> live =
        SessionFactory.withSession(
            settings,
            "espelho columns",
            "looking for altered columns",
            session -> PostgresCatalog.describe(session, names));
    List<TableBinding> refreshed = new ArrayList<>();
    for (TableBinding table : bindings) {
      CatalogTable found = live.get(table.target());
      refreshed.add(found == null ? table : table.withAlteredColumns(found.targetColumns()));
    }
    return List.copyOf(refreshed);
  }

  Report inspect(PostgresSession session, TargetWalPosition server) throws SQLException {
    OwnershipTables.Access access = tables.access(session);
    CommitRecordAvailability record = CommitRecordAvailability.of(access, settings);
    return new Report(
        new TargetState(
            server,
            // A stored refusal is named after this text, so every release must spell it the same.
            session.address().host() + ":" + session.address().port() + "/" + settings.database(),
            identities(session),
            new ClaimTable(session, settings.controlSchema()).read(),
            record.isKept(),
            access.ready() ? records.read(session) : List.of()),
        record);
  }

  Map<TableName, TableIdentity> identities(PostgresSession session) throws SQLException {
    return TableStorageIdentity.identities(session, targets);
  }

  /** Creates the ownership tables if a commit record is to be kept and they are missing. */
  void prepare(PostgresSession session) throws SQLException {
    if (settings.commitRecord() != PostgresSettings.CommitRecordMode.OFF) {
      tables.createIfAllowed(session);
    }
  }

  CommitRecordTable records() {
    return records;
  }
}
