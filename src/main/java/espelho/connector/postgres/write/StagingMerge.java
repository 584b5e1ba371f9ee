package espelho.connector.postgres.write;

import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.catalog.CatalogTable.Column;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SqlNames;
import espelho.model.EspelhoException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/**
 * Makes a live table agree with a {@link StagingTable}, within the caller's transaction. It
 * publishes both a stream's staged load and a query source's run.
 *
 * <p>It takes only row locks, so readers are not blocked, and it does not rewrite equal rows.
 * Target-only columns keep their values in existing rows, and take their defaults in new ones.
 * Without a key, the tables are compared as multisets, and a changed row is deleted and inserted.
 */
public final class StagingMerge {
  /** The count makes every delete happen before the first insert. */
  private static final String REINSERT =
      """
      with gone as (delete from %s t using %s s where %s returning %s)
      insert into %s (%s) overriding system value select * from gone where (select pg_catalog.count(*) from gone) > 0
      """;

  /** The live rows written. Soft deletes count as deleted. */
  public record Counts(long inserted, long updated, long deleted) {}

  private final StagingTable staging;
  private final PostgresSession session;
  private final CatalogTable live;
  private final List<Column> written;
  private final Supplier<EspelhoException> skippedWrite;
  private final List<String> analyzed = new ArrayList<>();

  private String inScope = "true";
  private String active = "true";
  private String accepted = "true";
  private String present = "true";
  private String nearStaged = "true";
  private List<Column> settled;
  private String mayBeOld = "true";
  private String deleteStatement;
  private boolean updates = true;
  private boolean reinserts;

  /**
   * Defines a merge of all staged rows into the whole live table.
   *
   * @param written the columns that the source fills; the staging table has them in the same types
   * @param skippedWrite the failure to throw if a trigger or policy silently skips a write
   */
  public StagingMerge(
      StagingTable staging, List<Column> written, Supplier<EspelhoException> skippedWrite) {
    this.staging = staging;
    this.written = written;
    this.skippedWrite = skippedWrite;
    session = staging.session();
    live = staging.live;
    settled = written;
    staging.key.forEach(column -> analyzed.add(column.quoted()));
    deleteStatement = "delete from " + live.only() + " t";
  }

  /** The staged rows stand only for the live rows that meet this condition on {@code t}. */
  public void restrictTo(String condition) {
    inScope = condition;
  }

  /**
   * Leaves out the staged rows in which this column is set. Their keys, if any, do not count as
   * missing.
   */
  public void skipRowsWith(String column) {
    accepted = "s." + column + " is null";
    analyzed.add(column);
  }

  /** Lets the keys of the skipped rows count as missing after all. */
  public void countSkippedAsMissing() {
    present = accepted;
  }

  /**
   * Looks for the staged rows only among the live rows that are near them in this column, which an
   * index or partitions can find. It must be one of those that rows are matched by.
   */
  public void narrowBy(Column column) throws SQLException {
    nearStaged = staging.spanOf(column);
  }

  /**
   * Without a key, a live row that meets this condition on {@code t} stands for a staged one even
   * if they differ in these columns.
   */
  public void tolerateUnfilled(List<Column> columns, String condition) {
    mayBeOld = condition;
    settled = written.stream().filter(column -> !columns.contains(column)).toList();
  }

  /** Leaves existing rows as they are, even if they differ. */
  public void disableUpdates() {
    updates = false;
  }

  /** Deletes and inserts the rows that differ, so that no UPDATE trigger can alter them. */
  void reinsertChangedRows() {
    reinserts = true;
  }

  /** Flags missing rows instead of deleting them. A null flag counts as active. */
  public void deleteSoftly(Column isActive, Column deletedAt) {
    active = "t." + isActive.quoted() + " is not false";
    deleteStatement =
        "update %s t set %s = false, %s = pg_catalog.now()"
            .formatted(live.only(), isActive.quoted(), deletedAt.quoted());
  }

  /** Whether there are live rows that an empty staging table would delete. */
  public boolean hasLiveRows() throws SQLException {
    return anyLiveRow(inScope + " and " + active);
  }

  /** Runs the merge. Any deletes of unstaged keys come first, freeing their unique values. */
  public Counts apply(boolean deleteMissing) throws SQLException {
    boolean empty = !anyLiveRow(inScope);
    if (staging.key.isEmpty()) {
      try {
        return applyWithoutKey(empty, deleteMissing);
      } catch (SQLException e) {
        throw KeylessErrors.explain(e, live).orElseThrow(() -> e);
      }
    }
    if (!empty) {
      // Without statistics, the planner takes the keys for a few values that repeat.
      session.execute(
          "analyze %s (%s)".formatted(staging.quotedName(), String.join(", ", analyzed)));
    }
    long deleted = deleteMissing && !empty ? deleteMissing() : 0;
    long expected = live.maySkipRows() ? countUnapplied() : 0;
    long updated = updates && !empty ? update() : 0;
    long inserted = insert(empty ? "true" : noLiveMatch("true"));
    if (updated + inserted < expected && countUnapplied() > 0) {
      throw skippedWrite.get();
    }
    return new Counts(inserted, updated, deleted);
  }

  private Counts applyWithoutKey(boolean empty, boolean deleteMissing) throws SQLException {
    if (empty && !live.maySkipRows()) {
      return new Counts(insert("true"), 0, 0);
    }
    MultisetDifference difference =
        new MultisetDifference(
            staging, written, settled, mayBeOld, accepted, inScope + " and " + nearStaged);
    MultisetDifference.Outcome done = difference.apply(deleteMissing);
    if (done.inserted() + done.deleted() < done.expected()) {
      throw live.maySkipRows() ? skippedWrite.get() : KeylessErrors.concurrentWrite(live);
    }
    if (!updates && live.maySkipRows() && difference.hasMissingRows()) {
      throw KeylessErrors.alteredRow(live);
    }
    return new Counts(done.inserted(), 0, done.deleted());
  }

  private long insert(String condition) throws SQLException {
    return session.execute(
        "insert into %s (%s) overriding system value select %s from %s s where %s and %s"
            .formatted(
                SqlNames.quote(live.name()),
                Column.list(written, ""),
                Column.list(written, "s."),
                staging.quotedName(),
                accepted,
                condition));
  }

  private long deleteMissing() throws SQLException {
    String missing =
        "%s and %s and not exists (select from %s s where %s and %s)"
            .formatted(inScope, active, staging.quotedName(), staging.sameKey(), present);
    long deleted = session.execute(deleteStatement + " where " + missing);
    if (live.maySkipRows() && anyLiveRow(missing)) {
      throw skippedWrite.get();
    }
    return deleted;
  }

  private long update() throws SQLException {
    if (reinserts) {
      return reinsert(written);
    }
    return session.savepoint(
        this::updateInPlace,
        error -> {
          if (!PostgresErrors.isConflict(error)) {
            throw error;
          }
          // Rows that swap a unique value block each other until all of them are deleted.
          return reinsert(written);
        });
  }

  /** No UPDATE can set a GENERATED ALWAYS identity, so rows that differ in one are reinserted. */
  private long updateInPlace() throws SQLException {
    List<Column> identities =
        written.stream()
            .filter(column -> column.alwaysIdentity() && !staging.key.contains(column))
            .toList();
    long reinserted = identities.isEmpty() ? 0 : reinsert(identities);
    List<Column> settable = written.stream().filter(column -> !column.alwaysIdentity()).toList();
    if (settable.isEmpty()) {
      return reinserted;
    }
    String assignments =
        SqlNames.join(settable, ", ", column -> column.quoted() + " = s." + column.quoted());
    return reinserted
        + session.execute(
            "update %s t set %s from %s s where %s"
                .formatted(live.only(), assignments, staging.quotedName(), changedIn(settable)));
  }

  /** Deletes and inserts the rows that differ in these columns, keeping target-only values. */
  private long reinsert(List<Column> compared) throws SQLException {
    List<Column> columns = live.writableColumns();
    String values =
        SqlNames.join(columns, ", ", c -> (written.contains(c) ? "s." : "t.") + c.quoted());
    return session.execute(
        REINSERT.formatted(
            live.only(),
            staging.quotedName(),
            changedIn(compared),
            values,
            SqlNames.quote(live.name()),
            Column.list(columns, "")));
  }

  private long countUnapplied() throws SQLException {
    return staging.count(
        accepted + " and " + noLiveMatch(updates ? "not " + differIn(written) : "true"));
  }

  private String noLiveMatch(String condition) {
    return "not exists (select from %s t where %s and %s and %s)"
        .formatted(live.only(), staging.sameKey(), nearStaged, condition);
  }

  private String changedIn(List<Column> compared) {
    return staging.sameKey() + " and " + accepted + " and " + differIn(compared);
  }

  /** Compares bytes, since not every type has equality, and 1.0 must replace 1.00. */
  private static String differIn(List<Column> columns) {
    return "pg_catalog.record_image_ne(row(%s), row(%s))"
        .formatted(Column.list(columns, "t."), Column.list(columns, "s."));
  }

  private boolean anyLiveRow(String condition) throws SQLException {
    return session.exists(live.only() + " t where " + condition);
  }
}
