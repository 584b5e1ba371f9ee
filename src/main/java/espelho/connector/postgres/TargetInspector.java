package espelho.connector.postgres;

import espelho.commit.resume.TargetState;
import espelho.commit.store.TableIdentity;
import espelho.config.PostgresSettings;
import espelho.connector.postgres.check.ServerCheck;
import espelho.connector.postgres.control.ClaimTable;
import espelho.connector.postgres.control.CommitRecordStatus;
import espelho.connector.postgres.control.CommitRecordTable;
import espelho.connector.postgres.control.OwnershipTables;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.ResultArrays;
import espelho.connector.postgres.session.SessionFactory;
import espelho.model.TableBinding;
import espelho.model.TableName;
import java.sql.SQLException;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** Reads what the target says of itself, for the committer and for the checks before it. */
public final class TargetInspector {
  private static final String IDENTITIES =
      """
      select n.nspname, c.relname, c.oid,
        (select oid from pg_catalog.pg_database where datname = pg_catalog.current_database()) as database,
        case when c.relkind <> 'p' then array[c.relfilenode] else array(
          with recursive family (member) as (
            select c.oid union all
            select inhrelid from pg_catalog.pg_inherits join family on inhparent = member)
          select relfilenode from pg_catalog.pg_class join family on member = oid where relkind = 'r')
        end as files
      from unnest(?::pg_catalog.name[], ?::pg_catalog.name[]) as mapped (nspname, relname)
      join pg_catalog.pg_namespace n using (nspname)
      join pg_catalog.pg_class c on c.relnamespace = n.oid and c.relname = mapped.relname
      """;

  /** What the target says of itself, and why it keeps no record if it does not. */
  public record Report(TargetState state, CommitRecordStatus record) {}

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

  /** Over a connection of its own. It changes nothing, and takes no lock. */
  public Report report() {
    try (PostgresSession session = new SessionFactory(settings).open("espelho check")) {
      return inspect(session);
    } catch (SQLException e) {
      throw PostgresErrors.explain(e, "being checked");
    }
  }

  Report inspect(PostgresSession session) throws SQLException {
    OwnershipTables.Access access = tables.access(session);
    CommitRecordStatus record = CommitRecordStatus.of(access, settings);
    return new Report(
        new TargetState(
            ServerCheck.position(session),
            identities(session),
            new ClaimTable(session, settings.controlSchema()).read(),
            record.isKept(),
            access.ready() ? records.read(session) : List.of()),
        record);
  }

  Map<TableName, TableIdentity> identities(PostgresSession session) throws SQLException {
    return identities(session, targets);
  }

  /** Leaves out a table that does not exist. */
  public static Map<TableName, TableIdentity> identities(
      PostgresSession session, Collection<TableName> targets) throws SQLException {
    return session
        .query(
            IDENTITIES,
            row ->
                Map.entry(
                    new TableName(row.getString("nspname"), row.getString("relname")),
                    new TableIdentity(
                        row.getLong("database"),
                        row.getLong("oid"),
                        Set.copyOf(ResultArrays.numbers(row, "files")))),
            targets.stream().map(TableName::schema).toArray(String[]::new),
            targets.stream().map(TableName::name).toArray(String[]::new))
        .stream()
        .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue, (one, same) -> one));
  }

  /** Makes the tables, if a record is to be kept and they are missing. */
  void prepare(PostgresSession session) throws SQLException {
    OwnershipTables.Access access = tables.access(session);
    if (!access.ready() && CommitRecordStatus.of(access, settings).isKept()) {
      tables.create(session);
    }
  }

  CommitRecordTable records() {
    return records;
  }
}
