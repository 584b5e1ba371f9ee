package espelho.query.store;

import espelho.config.ExtractionSettings.Mode;
import espelho.connector.postgres.catalog.CatalogTable.Column;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SqlNames;
import espelho.model.EspelhoException;
import espelho.query.plan.QueryTable;
import espelho.query.plan.StampColumns;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.Stream;

/**
 * Makes the target agree with the staged rows, within the caller's transaction. It takes row locks
 * only and leaves equal rows alone, so readers go on, and see all of it or none.
 */
final class StagingMerge {
  /** The count makes every delete happen before the first insert. */
  private static final String REINSERT =
      """
      with gone as (delete from %s t using %s s where %s returning %s)
      insert into %s (%s) overriding system value select * from gone where (select pg_catalog.count(*) from gone) > 0
      """;

  private final RunStagingTable staging;
  private final PostgresSession session;
  private final QueryTable table;
  private final RunScope scope;
  private final Mode mode;
  private final List<Column> written;
  private final String target;
  private final String passed;
  private final String inScope;

  StagingMerge(RunStagingTable staging, RunScope scope, boolean anyQuarantined) {
    this.staging = staging;
    this.scope = scope;
    session = staging.session();
    table = staging.table();
    mode = table.settings().mode();
    written = table.columns().written();
    target = table.target().only();
    passed = anyQuarantined ? "s." + RunStagingTable.REASON + " is null" : "true";
    inScope = scope.condition(table, column -> "t." + SqlNames.quote(column.name()));
  }

  /** Returns what it wrote, given how many rows were read. */
  RunCounts apply(long read) throws SQLException {
    boolean fresh = !targetHas(inScope);
    if (!fresh) {
      staging.analyze();
    }
    long deleted = scope.replaces() && !fresh ? removeVanished(read) : 0;
    long due = table.target().maySkipRows() ? countUnapplied() : 0;
    long updated = fresh || mode == Mode.APPEND ? 0 : update();
    long inserted =
        session.execute(
            "insert into %s (%s) overriding system value select %s from %s s where %s%s"
                .formatted(
                    SqlNames.quote(table.name()),
                    RunStagingTable.names(written, ""),
                    RunStagingTable.names(written, "s."),
                    staging.name(),
                    passed,
                    fresh ? "" : " and " + absent("true")));
    if (updated + inserted < due && countUnapplied() > 0) {
      throw skipped();
    }
    return new RunCounts(0, 0, 0, inserted, updated, deleted);
  }

  /** A quarantined row's key has not vanished. */
  private long removeVanished(long read) throws SQLException {
    boolean soft = mode == Mode.SNAPSHOT_RECONCILE_SOFT_DELETE;
    String present = soft ? "t." + stamp(StampColumns.IS_ACTIVE) + " is not false" : inScope;
    if (read == 0 && !table.settings().allowEmpty() && targetHas(present)) {
      throw new EspelhoException(
          EspelhoException.Kind.BAD_RECORD,
          "The snapshot of %s is empty, and would remove what %s holds. If that is right, set allow_empty: true."
              .formatted(table.source().name(), table.name()));
    }
    String vanished =
        "%s and not exists (select from %s s where %s)"
            .formatted(present, staging.name(), staging.sameKey());
    long removed =
        session.execute(
            soft
                ? "update %s t set %s = false, %s = pg_catalog.now() where %s"
                    .formatted(
                        target,
                        stamp(StampColumns.IS_ACTIVE),
                        stamp(StampColumns.DELETED_AT),
                        vanished)
                : "delete from %s t where %s".formatted(target, vanished));
    if (table.target().maySkipRows() && targetHas(vanished)) {
      throw skipped();
    }
    return removed;
  }

  private long update() throws SQLException {
    List<Column> settable = written.stream().filter(column -> !column.fixedIdentity()).toList();
    List<Column> fixed =
        written.stream()
            .filter(column -> column.fixedIdentity() && !table.columns().key().contains(column))
            .toList();
    if (settable.isEmpty() && fixed.isEmpty()) {
      return 0;
    }
    try {
      return session.savepoint(
          () ->
              (fixed.isEmpty() ? 0 : reinsert(fixed))
                  + (settable.isEmpty()
                      ? 0
                      : session.execute(
                          "update %s t set %s from %s s where %s"
                              .formatted(
                                  target,
                                  SqlNames.join(
                                      settable,
                                      ", ",
                                      column ->
                                          "%1$s = s.%1$s".formatted(SqlNames.quote(column.name()))),
                                  staging.name(),
                                  changed(settable)))));
    } catch (SQLException e) {
      if (!PostgresErrors.isConflict(e)) {
        throw e;
      }
      // Rows that swap a unique value stand in each other's way until all are out.
      return reinsert(written);
    }
  }

  /**
   * Deletes the rows that differ in these columns and inserts them again, with their target-only
   * columns.
   */
  private long reinsert(List<Column> compared) throws SQLException {
    List<Column> carried =
        table.target().columns().stream()
            .filter(column -> !column.target().generated() && !written.contains(column))
            .toList();
    return session.execute(
        REINSERT.formatted(
            target,
            staging.name(),
            changed(compared),
            RunStagingTable.names(written, "s.")
                + (carried.isEmpty() ? "" : ", " + RunStagingTable.names(carried, "t.")),
            SqlNames.quote(table.name()),
            RunStagingTable.names(Stream.concat(written.stream(), carried.stream()).toList(), "")));
  }

  private long countUnapplied() throws SQLException {
    return staging.count(
        passed + " and " + absent(mode == Mode.APPEND ? "true" : "not " + differ(written)));
  }

  private String absent(String alike) {
    return "not exists (select from %s t where %s and %s)"
        .formatted(target, staging.sameKey(), alike);
  }

  private String changed(List<Column> compared) {
    return staging.sameKey() + " and " + passed + " and " + differ(compared);
  }

  /** Byte by byte, since not every type has equality, and 1.0 is not how 1.00 reads. */
  private static String differ(List<Column> columns) {
    return "pg_catalog.record_image_ne(row(%s), row(%s))"
        .formatted(RunStagingTable.names(columns, "t."), RunStagingTable.names(columns, "s."));
  }

  private boolean targetHas(String condition) throws SQLException {
    return session.one(
        "select exists (select from " + target + " t where " + condition + ")",
        row -> row.getBoolean(1));
  }

  private String stamp(String name) {
    return SqlNames.quote(table.columns().named(name).orElseThrow().name());
  }

  private EspelhoException skipped() {
    return new EspelhoException(
        EspelhoException.Kind.BAD_RECORD,
        "A trigger or row-level security policy on "
            + table.name()
            + " silently skipped a write. Make it let Espelho's writes through, and run again.");
  }
}
