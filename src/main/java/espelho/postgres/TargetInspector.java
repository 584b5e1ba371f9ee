package espelho.postgres;

import espelho.commit.TableIdentity;
import espelho.commit.TargetState;
import espelho.config.PostgresSettings;
import espelho.model.Findings;
import espelho.model.TableBinding;
import espelho.model.TableName;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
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

  /**
   * What a client learns.
   *
   * @param withoutRecord why no commit record is kept, and what would enable it
   */
  public record Report(TargetState state, Optional<Findings.Finding> withoutRecord) {
    /** Reports a record that is required and cannot be kept. */
    public void checkRequired(PostgresSettings settings, Findings findings) {
      if (settings.commitRecord() == PostgresSettings.CommitRecordMode.REQUIRED) {
        withoutRecord.ifPresent(
            why ->
                findings.problem(
                    "commit_record is required, and the role cannot keep it in "
                        + settings.controlSchema()
                        + ".",
                    why.remedy()));
      }
    }

    /** Says whether the record is kept. */
    public String summary() {
      return withoutRecord.map(Findings.Finding::toString).orElse("The commit record is kept.");
    }
  }

  private final PostgresSettings settings;
  private final List<TableName> targets;
  private final OwnershipTables tables;
  private final CommitRecords records;

  public TargetInspector(PostgresSettings settings, List<TableBinding> bindings, String pipeline) {
    this.settings = settings;
    targets = bindings.stream().map(TableBinding::target).toList();
    tables = new OwnershipTables(settings.controlSchema());
    records = new CommitRecords(tables, pipeline);
  }

  /** Over a connection of its own. It changes nothing, and takes no lock. */
  public Report report() {
    try (Session session = new Connector(settings).open("espelho check")) {
      return inspect(session);
    } catch (SQLException e) {
      throw Errors.explain(e, "being checked");
    }
  }

  Report inspect(Session session) throws SQLException {
    OwnershipTables.Access access = tables.access(session);
    Optional<Findings.Finding> withoutRecord = withoutRecord(access);
    return new Report(
        new TargetState(
            ServerCheck.position(session),
            identities(session),
            new PostgresClaims(session, settings.controlSchema()).read(),
            withoutRecord.isEmpty(),
            withoutRecord.isEmpty() && access.ready() ? records.read(session) : List.of()),
        withoutRecord);
  }

  public Map<TableName, TableIdentity> identities(Session session) throws SQLException {
    return session
        .query(
            IDENTITIES,
            row ->
                Map.entry(
                    new TableName(row.getString("nspname"), row.getString("relname")),
                    new TableIdentity(
                        row.getLong("database"),
                        row.getLong("oid"),
                        Set.copyOf(Rows.numbers(row, "files")))),
            targets.stream().map(TableName::schema).toArray(String[]::new),
            targets.stream().map(TableName::name).toArray(String[]::new))
        .stream()
        .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue));
  }

  /** Makes the tables, if a record is to be kept and they are missing. */
  void prepare(Session session) throws SQLException {
    OwnershipTables.Access access = tables.access(session);
    if (!access.ready() && withoutRecord(access).isEmpty()) {
      tables.create(session);
    }
  }

  CommitRecords records() {
    return records;
  }

  private Optional<Findings.Finding> withoutRecord(OwnershipTables.Access access) {
    String what = "The commit record is not kept, so a restored target cannot catch up by itself.";
    String statement = access.remedy();
    if (settings.commitRecord() == PostgresSettings.CommitRecordMode.OFF) {
      return Optional.of(
          new Findings.Finding(
              what,
              "To enable it, take commit_record: off out"
                  + (statement == null ? "." : ", and run: " + statement)));
    }
    return Optional.ofNullable(statement)
        .map(sql -> new Findings.Finding(what, "To enable it, run: " + sql));
  }
}
