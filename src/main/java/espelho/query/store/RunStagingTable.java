package espelho.query.store;

import espelho.config.ExtractionSettings.Mode;
import espelho.connector.postgres.catalog.CatalogTable.Column;
import espelho.connector.postgres.session.AdvisoryLocks;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SqlNames;
import espelho.connector.postgres.write.StagingMerge;
import espelho.connector.postgres.write.StagingTable;
import espelho.model.EspelhoException;
import espelho.model.TableName;
import espelho.model.WireType;
import espelho.query.plan.ModeFilledColumns;
import espelho.query.plan.QueryTable;
import java.sql.SQLException;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Function;

/**
 * The unlogged or temporary staging table of one query run. Its name is unique to the run, so a
 * Flink job that outlives a killed client cannot add rows to a later run.
 */
public final class RunStagingTable extends StagingTable {
  /** The column for a row's quarantine reason; null if it has broken no rule. */
  static final String REASON = "_espelho_reason";

  /**
   * Each name contains its target's advisory lock key. A run holds that lock while it lives, so a
   * table whose lock is free is a leftover.
   */
  private static final String LEFTOVERS =
      """
      select tablename from pg_catalog.pg_tables
      where schemaname = ? and tablename ~ '^staging_[0-9a-f]{16}_[0-9a-f]{32}$' and pg_catalog.pg_has_role(tableowner, 'USAGE')
      """;

  private static final String MAY_CREATE_TEMPORARY =
      "select pg_catalog.has_database_privilege(pg_catalog.current_database(), 'TEMPORARY')";

  private static final String LOCKED_BY_OTHERS =
      """
      select classid::pg_catalog.int8 << 32 | objid::pg_catalog.int8 from pg_catalog.pg_locks
      where locktype = 'advisory' and objsubid = 1 and pid <> pg_catalog.pg_backend_pid()
        and database = (select oid from pg_catalog.pg_database where datname = pg_catalog.current_database())
      """;

  /** In a tie the staged row wins. The line break ends any SQL comment in the user's order. */
  private static final String OUTRANKED =
      """
      (select _espelho_held from (select false as _espelho_held, %s union all select true, %s) s
        order by %s
          , _espelho_held limit 1)
      """;

  final QueryTable table;
  final ControlTables schema;
  final UUID runId;
  private final boolean isReplay;

  private RunStagingTable(
      PostgresSession session,
      ControlTables schema,
      TableName name,
      QueryTable table,
      RunLogEntry run) {
    super(session, name, table.target(), table.columns().key());
    this.table = table;
    this.schema = schema;
    runId = run.id();
    isReplay = run.kind() == RunLogEntry.Kind.REPLAY;
  }

  /**
   * Creates the table with the column types of the encoder's binary COPY data.
   *
   * @param sessionOnly no other session writes to it, so it is temporary if the role may create
   *     one. pg_dump ignores such a table, and fails on any other that is dropped as it begins
   */
  public static RunStagingTable create(
      PostgresSession session,
      ControlTables schema,
      QueryTable table,
      RunLogEntry run,
      boolean sessionOnly)
      throws SQLException {
    String name = prefix(AdvisoryLocks.key(table.name())) + run.id().toString().replace("-", "");
    boolean temporary =
        sessionOnly && session.queryOne(MAY_CREATE_TEMPORARY, row -> row.getBoolean(1));
    TableName qualified = new TableName(temporary ? TEMPORARY_SCHEMA : schema.name(), name);
    RunStagingTable staging = new RunStagingTable(session, schema, qualified, table, run);
    Function<Column, String> type =
        column -> isLiteral(column) ? "pg_catalog.text" : column.target().type().declared();
    String columns =
        SqlNames.join(table.columns().staged(), ", ", it -> it.quoted() + " " + type.apply(it));
    staging.create(columns + ", " + REASON + " pg_catalog.text", false);
    return staging;
  }

  /**
   * Drops the tables of killed runs. Tables are listed before locks, so that the table of a run
   * that begins meanwhile is not dropped.
   */
  public static void dropLeftovers(PostgresSession session, ControlTables schema)
      throws SQLException {
    List<String> tables = session.query(LEFTOVERS, row -> row.getString(1), schema.name());
    List<String> inUse =
        tables.isEmpty()
            ? List.of()
            : session.query(LOCKED_BY_OTHERS, row -> prefix(row.getLong(1)));
    for (String leftover : tables) {
      if (inUse.stream().noneMatch(leftover::startsWith)) {
        session.execute("drop table if exists " + schema.table(leftover));
      }
    }
  }

  public String copyStatement() {
    return PostgresSession.copyStatement(quotedName(), Column.list(table.columns().staged(), ""));
  }

  /**
   * Converts the columns that were staged as text to their target types, unless one would alter a
   * value.
   */
  void parseLiterals() throws SQLException {
    parseText(
        table.columns().staged().stream().filter(RunStagingTable::isLiteral).toList(),
        table.lossChecks());
  }

  /** Merges the rows that were not quarantined into the live table, in the caller's transaction. */
  RunCounts merge(RunTargetScope scope, RunCounts prepared) throws SQLException {
    StagingMerge merge = new StagingMerge(this, table.columns().written(), this::skippedWrite);
    merge.restrictTo(scope.condition(table, column -> "t." + column.quoted()));
    if (prepared.quarantined() > 0) {
      merge.skipRowsWith(REASON);
      if (table.mode() != Mode.SNAPSHOT_RECONCILE_SOFT_DELETE && changedMasks().isPresent()) {
        merge.countSkippedAsMissing();
      }
    }
    if (table.mode() == Mode.APPEND) {
      prepareAppend(merge);
    } else if (table.isKeyless() && isReplay) {
      // The last run left its rows out, so an equal row in the target is another one.
      merge.restrictTo("false");
    } else if (table.mode() == Mode.SNAPSHOT_RECONCILE_SOFT_DELETE) {
      merge.deleteSoftly(
          table.columns().named(ModeFilledColumns.IS_ACTIVE).orElseThrow(),
          table.columns().named(ModeFilledColumns.DELETED_AT).orElseThrow());
    }
    if (scope.replaces()
        && prepared.read() == (table.isKeyless() ? prepared.quarantined() : 0)
        && !table.settings().allowEmpty()
        && merge.hasLiveRows()) {
      throw new EspelhoException(
          EspelhoException.Kind.BAD_RECORD,
          "The snapshot of %s is empty, and would remove what %s holds. If that is right, set allow_empty: true."
              .formatted(table.source().name(), table.name()));
    }
    StagingMerge.Counts merged = merge.apply(scope.replaces());
    return prepared.plus(
        new RunCounts(0, 0, 0, merged.inserted(), merged.updated(), merged.deleted()));
  }

  private void prepareAppend(StagingMerge merge) throws SQLException {
    merge.disableUpdates();
    QueryTable.Columns columns = table.columns();
    // A key can come again with a later watermark, unless that is part of it.
    Optional<Column> first = columns.bounds().stream().findFirst();
    if (first.isPresent()
        && (table.isKeyless() || (columns.key().contains(first.get()) && !table.hasKeyIndex()))) {
      merge.narrowBy(first.get());
    }
    if (table.isKeyless()) {
      List<Column> unfilled =
          lastLoad().stream()
              .flatMap(
                  load ->
                      columns.written().stream()
                          .filter(it -> load.lacks(it.name()) && !columns.bounds().contains(it)))
              .toList();
      // A run stages the complete rows too, which then pair exactly. A replay must rule them out.
      merge.tolerateUnfilled(unfilled, isReplay ? mayLack(unfilled) : "true");
    }
  }

  /** A condition: the row {@code t} may have been written without one of these columns. */
  private static String mayLack(List<Column> columns) {
    return columns.stream().anyMatch(column -> column.target().hasDefault())
        ? "true"
        : "pg_catalog.num_nulls(" + Column.list(columns, "t.") + ") > 0";
  }

  /** The masks of the rows that earlier runs wrote and quarantined, if they are not this run's. */
  Optional<LoadedMasks> changedMasks() throws SQLException {
    LoadedMasks before = lastLoad().map(LoadRecord::masks).orElse(LoadedMasks.NONE);
    return Optional.of(before).filter(it -> !it.equals(LoadedMasks.of(table.mapping().shaping())));
  }

  /** The record of the table's last load, until this run has been recorded. */
  private Optional<LoadRecord> lastLoad() throws SQLException {
    return new LoadRecordTable(session(), schema).latest(table.name());
  }

  private EspelhoException skippedWrite() {
    return new EspelhoException(
        EspelhoException.Kind.BAD_RECORD,
        "A trigger or row-level security policy on "
            + table.name()
            + " silently skipped a write. Make it let Espelho's writes through, and run again.");
  }

  /** A condition: the row whose columns the function gives as SQL sorts before {@code s}. */
  String outrankedBy(Function<Column, String> other, String versionOrder) {
    List<Column> written = table.columns().written();
    return OUTRANKED.formatted(
        Column.list(written, "s."), SqlNames.join(written, ", ", other), versionOrder);
  }

  private static boolean isLiteral(Column column) {
    return column.target().type().wireType() == WireType.LITERAL;
  }

  private static String prefix(long lockKey) {
    return "staging_" + HexFormat.of().toHexDigits(lockKey) + "_";
  }
}
