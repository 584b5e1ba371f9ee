package espelho.connector.postgres.write;

import static java.util.Objects.requireNonNull;

import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.catalog.PostgresCatalog;
import espelho.connector.postgres.check.ForeignKeyCheck;
import espelho.connector.postgres.check.TableModeCheck;
import espelho.connector.postgres.check.TargetTableCheck;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SqlNames;
import espelho.model.Batch;
import espelho.model.CheckFindings;
import espelho.model.EspelhoException;
import espelho.model.SourceEvent;
import espelho.model.TableBinding;
import espelho.model.TableMode;
import espelho.model.TableName;
import espelho.model.TargetColumn;
import java.sql.SQLException;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The mapped tables' definitions, read once the advisory locks are held, and a {@link TableWriter}
 * for each. That may be long after the job was submitted, so the start-up checks are repeated.
 */
public final class LockedTables {
  private static final Logger LOG = LoggerFactory.getLogger(LockedTables.class);

  private final DefinitionWatch definitions = new DefinitionWatch();
  private final Map<TableName, TableWriter> liveWriters = new HashMap<>();
  private final Map<TableName, TableBinding> bindings = new LinkedHashMap<>();

  private volatile Map<TableName, TableWriter> stagingWriters = Map.of();

  /** The columns that are already marked as filled, by staged table. */
  private final Map<TableName, Set<CatalogTable.Column>> filledColumns = new HashMap<>();

  private LockedTables() {}

  /** Also sets {@code session_replication_role}, if foreign keys require it. */
  public static LockedTables read(PostgresSession session, List<TableBinding> bindings)
      throws SQLException {
    return read(session, bindings, true);
  }

  /** For a caller that writes no rows, and so needs no grant for foreign keys. */
  public static LockedTables forReading(PostgresSession session, List<TableBinding> bindings)
      throws SQLException {
    return read(session, bindings, false);
  }

  private static LockedTables read(
      PostgresSession session, List<TableBinding> bindings, boolean writes) throws SQLException {
    List<TableName> names = bindings.stream().map(TableBinding::target).toList();
    Map<TableName, CatalogTable> tables = PostgresCatalog.describe(session, names);
    String role = session.role();
    CheckFindings findings = new CheckFindings();
    TargetTableCheck rules = new TargetTableCheck(role, findings);
    LockedTables locked = new LockedTables();
    for (TableBinding binding : bindings) {
      CatalogTable table = tables.get(binding.target());
      if (table == null) {
        findings.problem("The table " + binding.target() + " no longer exists.", "Restore it.");
      } else if (rules.check(table)) {
        locked.add(binding, table, findings);
      }
    }
    if (writes) {
      ForeignKeyCheck.check(
          session, role, tables.values(), TableBinding.otherTargetsOf(bindings), findings);
    }
    if (findings.hasProblems()) {
      throw new EspelhoException(
          EspelhoException.Kind.MISCONFIGURED,
          "The target has changed since the job was checked. "
              + SqlNames.join(findings.problems(), " ", CheckFindings.Finding::toString));
    }
    locked.definitions.watchOnlyKeysOf(session, locked.liveWriters.values());
    return locked;
  }

  public boolean isStaged(TableName source) {
    return stagingWriters.containsKey(source);
  }

  public boolean isRoutedToStaging(Set<TableName> sources) {
    return sources.equals(stagingWriters.keySet());
  }

  /** Directs these tables' rows to their staging tables, and all other rows to the live tables. */
  public void routeToStaging(PostgresSession session, Set<TableName> sources, String controlSchema)
      throws SQLException {
    Map<TableName, TableWriter> writers = new HashMap<>();
    for (TableName source : sources) {
      writers.put(source, stagedLoad(session, source, controlSchema).writer());
    }
    stagingWriters = writers;
    filledColumns.clear();
  }

  /** Tells the staged loads which columns the source fills. Call it before writing the batches. */
  public void markFilledColumns(PostgresSession session, List<Batch> batches, String controlSchema)
      throws SQLException {
    for (Batch batch : batches) {
      TableWriter staged = stagingWriters.get(batch.table());
      if (staged != null) {
        Set<CatalogTable.Column> marked =
            filledColumns.computeIfAbsent(batch.table(), table -> new HashSet<>());
        List<CatalogTable.Column> unmarked =
            BatchColumn.match(batch.shape(), staged.table()).stream()
                .map(BatchColumn::column)
                .filter(column -> !marked.contains(column))
                .toList();
        stagedLoad(session, batch.table(), controlSchema).markFilled(unmarked);
        marked.addAll(unmarked);
      }
    }
  }

  /**
   * Adds the missing columns. If that or anything else has altered a table, throws a transient
   * failure so that the definitions are read again.
   */
  public Map<TableName, List<TargetColumn>> columnsAfterAdding(
      PostgresSession session, Map<TableName, Set<SourceEvent.NewColumn>> wanted)
      throws SQLException {
    Map<TableName, CatalogTable> live = new HashMap<>();
    wanted.keySet().forEach(source -> live.put(source, liveWriter(source).table()));
    requireUnchanged(session, List.copyOf(live.values()));
    for (TableBinding binding : bindings.values()) {
      TableName source = binding.source();
      Set<SourceEvent.NewColumn> columns = wanted.getOrDefault(source, Set.of());
      if (!columns.isEmpty()) {
        List<CatalogTable> both = liveAndStaging(source);
        ColumnAddition.add(session, both, binding.rules(), columns);
        requireUnchanged(session, both);
      }
    }
    Map<TableName, List<TargetColumn>> columns = new HashMap<>();
    live.forEach((source, table) -> columns.put(source, table.targetColumns()));
    return columns;
  }

  /** The live table, followed during a staged load by its staging table. */
  List<CatalogTable> liveAndStaging(TableName source) {
    return Stream.of(liveWriter(source).table(), writer(source).table()).distinct().toList();
  }

  public StagedLoad stagedLoad(PostgresSession session, TableName source, String controlSchema) {
    return new StagedLoad(session, liveWriter(source), controlSchema);
  }

  TableWriter liveWriter(TableName source) {
    return requireNonNull(liveWriters.get(source));
  }

  public TableWriter writer(TableName source) {
    TableWriter writer = stagingWriters.getOrDefault(source, liveWriters.get(source));
    if (writer == null) {
      throw new EspelhoException(
          EspelhoException.Kind.MISCONFIGURED,
          "Changes are waiting for %s, which is no longer mapped. Map it again, or start over with a new group_id_suffix."
              .formatted(source));
    }
    return writer;
  }

  /** A history table keeps its rows, so nothing is said of it. */
  public void logEmptied(TableName source, String why) {
    TableWriter writer = writer(source);
    if (writer.mode() == TableMode.UPSERT) {
      LOG.info("Emptied {} {}.", writer.table().name(), why);
    } else if (writer.mode() == TableMode.SOFT_DELETE) {
      LOG.info("Marked all rows of {} as deleted {}.", writer.table().name(), why);
    }
  }

  /** The live table's columns, which may have changed since it was bound. */
  public List<TargetColumn> columns(TableName source) {
    return liveWriter(source).table().targetColumns();
  }

  public Set<TableName> sources() {
    return Set.copyOf(bindings.keySet());
  }

  public TableBinding binding(TableName source) {
    return requireNonNull(bindings.get(source));
  }

  public boolean needReplicaRole() {
    return ForeignKeyCheck.needReplicaRole(
        liveWriters.values().stream().map(TableWriter::table).toList());
  }

  /**
   * Runs the work in a transaction that commits only if the tables' definitions are unchanged.
   * Otherwise binary COPY could read an integer's bytes as a float, or a new foreign key could
   * cascade. The work's own locks prevent changes between this test and the commit.
   */
  public <T> T transaction(
      PostgresSession session, Collection<TableName> sources, PostgresSession.Work<T> work)
      throws SQLException {
    return checked(session, tablesOf(sources), work, true);
  }

  /** The same, but leaves the transaction open. */
  <T> T uncommitted(
      PostgresSession session, Collection<TableName> sources, PostgresSession.Work<T> work)
      throws SQLException {
    return checked(session, tablesOf(sources), work, false);
  }

  private List<CatalogTable> tablesOf(Collection<TableName> sources) {
    return sources.stream().map(source -> writer(source).table()).toList();
  }

  /** As {@link #transaction}, for work on the live tables, wherever their batches go. */
  void publishingTransaction(
      PostgresSession session, Collection<TableName> sources, PostgresSession.Action work)
      throws SQLException {
    checked(
        session,
        sources.stream().map(source -> liveWriter(source).table()).toList(),
        work.asWork(),
        true);
  }

  private <T> T checked(
      PostgresSession session,
      List<CatalogTable> tables,
      PostgresSession.Work<T> work,
      boolean commit)
      throws SQLException {
    try {
      return session.uncommitted(
          () -> {
            T result = work.run();
            requireUnchanged(session, tables);
            if (commit) {
              session.commit();
            }
            return result;
          });
    } catch (SQLException e) {
      if (PostgresErrors.kind(e) != EspelhoException.Kind.TRANSIENT) {
        try {
          requireUnchanged(session, tables);
        } catch (EspelhoException changed) {
          throw new EspelhoException(
              changed.kind(),
              changed.getMessage() + " The write had failed: " + PostgresErrors.describe(e) + ".");
        }
      }
      throw e;
    }
  }

  void requireUnchanged(PostgresSession session, List<CatalogTable> tables) throws SQLException {
    definitions.requireUnchanged(session, tables);
  }

  private void add(TableBinding binding, CatalogTable table, CheckFindings findings) {
    bindings.put(binding.source(), binding);
    Set<String> names = binding.key().stream().map(TargetColumn::name).collect(Collectors.toSet());
    List<TargetColumn> key =
        table.targetColumns().stream().filter(column -> names.contains(column.name())).toList();
    if (key.size() < names.size()) {
      findings.problem("A key column of " + table.name() + " no longer exists.", "Restore it.");
      return;
    }
    TableModeCheck mode = new TableModeCheck(table, binding.mode(), findings);
    mode.sourceKey(key)
        .map(sourceKey -> new TableWriter(table, mode.rowKey(sourceKey), binding.mode()))
        .ifPresent(writer -> liveWriters.put(binding.source(), writer));
  }
}
