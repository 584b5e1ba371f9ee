package espelho.query.store;

import espelho.connector.postgres.catalog.CatalogTable.Column;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SqlNames;
import espelho.connector.postgres.write.LockedTables;
import espelho.model.EspelhoException;
import espelho.model.SourceColumn;
import espelho.model.TableName;
import espelho.query.source.Watermark;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.postgresql.util.ServerErrorMessage;

/**
 * Deduplicates, checks and publishes a run's staged rows. It uses the session that holds the
 * advisory locks, so a run that has lost them cannot commit.
 */
public record RunPublisher(LockedTables live, RunStagingTable staging) {

  /** Writes the watermark and the run log, in the transaction that publishes the rows. */
  public interface Bookkeeping {
    /** {@code reached} is the highest watermark among the rows that passed the quality rules. */
    void write(RunCounts counts, Optional<Watermark> reached) throws SQLException;
  }

  /**
   * Deduplicates, checks quality, and commits the rows with their bookkeeping.
   *
   * @param read how many rows the job reports having staged
   * @param ceiling the run's upper watermark
   */
  public RunCounts publish(
      RunTargetScope scope,
      long read,
      Optional<Watermark> ceiling,
      List<String> warnings,
      Bookkeeping bookkeeping) {
    String doing = "preparing the rows";
    try {
      if (staging.count("true") != read) {
        throw new EspelhoException(
            EspelhoException.Kind.TRANSIENT,
            "Staging does not hold the rows that were read, as when Flink has started the job twice. Run again.");
      }
      staging.parseLiterals();
      doing = "deduplicating";
      StagingDeduplication deduplication = new StagingDeduplication(staging);
      long deduplicated =
          deduplication.withinStaging()
              + (scope.unbounded() ? 0 : deduplication.againstTarget(warnings));
      doing = "checking quality";
      long quarantined = new QualityGate(staging).apply(read - deduplicated, warnings);
      Optional<Watermark> reached = quarantined == 0 ? ceiling : highestPassed(scope, ceiling);
      doing = "publishing";
      RunCounts prepared = new RunCounts(read, deduplicated, quarantined, 0, 0, 0);
      return commit(
          scope,
          prepared,
          () -> new QuarantineTable(staging).deleteSuperseded(scope),
          bookkeeping,
          reached);
    } catch (SQLException e) {
      throw explain(e, doing);
    }
  }

  /** Publishes the quarantined rows that now pass. The others stay, with updated reasons. */
  public RunCounts replay(List<String> warnings, Bookkeeping bookkeeping) {
    try {
      QuarantineTable quarantine = new QuarantineTable(staging);
      if (quarantine.size() > 0 && staging.changedMasks().isPresent()) {
        throw new EspelhoException(
            EspelhoException.Kind.MISCONFIGURED,
            "Its rows were quarantined under other masks or another mask_key. Run the pipeline, which reads them again.");
      }
      staging.parseLiterals();
      long read = quarantine.stage();
      if (quarantine.size() > read) {
        warnings.add(
            "Some quarantined rows lack a column that is now written, and stay. Add it to their row_data, or read them again.");
      }
      StagingDeduplication deduplication = new StagingDeduplication(staging);
      long deduplicated = deduplication.withinStaging() + deduplication.againstTarget(warnings);
      RunCounts prepared =
          new RunCounts(read, deduplicated, new QualityGate(staging).flagRows(), 0, 0, 0);
      RunTargetScope scope = new RunTargetScope(false, false, null);
      return commit(
          scope, prepared, () -> quarantine.deleteStaged(scope), bookkeeping, Optional.empty());
    } catch (SQLException e) {
      throw explain(e, "replaying quarantined rows");
    }
  }

  private RunCounts commit(
      RunTargetScope scope,
      RunCounts prepared,
      PostgresSession.Action deleteEntries,
      Bookkeeping bookkeeping,
      Optional<Watermark> reached)
      throws SQLException {
    TableName source = staging.table.layout().binding().source();
    return live.transaction(
        staging.session(),
        List.of(source),
        () -> {
          RunCounts counts = staging.merge(scope, prepared);
          deleteEntries.run();
          if (prepared.quarantined() > 0) {
            new QuarantineTable(staging).storeFlagged();
          }
          bookkeeping.write(counts, reached);
          return counts;
        });
  }

  /**
   * The highest watermark among the rows that passed, capped at the ceiling: a run that replaces
   * the table also reads above it. If text sorts differently here than at the source, the result is
   * only lower than it could be.
   */
  private Optional<Watermark> highestPassed(RunTargetScope scope, Optional<Watermark> ceiling)
      throws SQLException {
    if (ceiling.isEmpty()) {
      return ceiling;
    }
    List<Column> ranks = staging.table.columns().ranks();
    String sql =
        "select %1$s from %2$s where %3$s is null and (%1$s) is not null order by %4$s limit 1"
            .formatted(
                Column.list(ranks, ""),
                staging.quotedName(),
                RunStagingTable.REASON,
                SqlNames.join(ranks, ", ", rank -> rank.quoted() + " desc"));
    List<Watermark> found = staging.session().query(sql, this::ranks);
    if (found.isEmpty()) {
      return Optional.empty();
    }
    Watermark highest = found.get(0);
    boolean mayBeAbove =
        scope.replaces()
            ? !highest.isSurelyBefore(ceiling.get())
            : ceiling.get().isSurelyBefore(highest);
    return mayBeAbove ? ceiling : Optional.of(highest);
  }

  private Watermark ranks(ResultSet row) throws SQLException {
    List<Watermark.Part> parts = new ArrayList<>();
    for (SourceColumn field : staging.table.watermark()) {
      parts.add(new Watermark.Part(field.kind(), row.getObject(parts.size() + 1)));
    }
    return new Watermark(parts);
  }

  private static EspelhoException explain(SQLException error, String doing) {
    Optional<String> column = PostgresErrors.field(error, ServerErrorMessage::getColumn);
    return PostgresErrors.explain(error, doing + column.map(it -> ", in column " + it).orElse(""));
  }
}
