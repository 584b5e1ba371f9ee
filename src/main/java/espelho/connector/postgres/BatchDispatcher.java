package espelho.connector.postgres;

import espelho.commit.target.BlockedRowWaitPolicy;
import espelho.commit.target.CommitTarget.Outcome;
import espelho.config.PostgresSettings;
import espelho.connector.postgres.index.IndexRebuilder;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.write.ChangeApplier;
import espelho.connector.postgres.write.LockedTables;
import espelho.connector.postgres.write.ParallelLoader;
import espelho.connector.postgres.write.PendingCommit;
import espelho.connector.postgres.write.StagedLoadPublisher;
import espelho.model.Batch;
import espelho.model.TableName;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * Hands a commit's batches to the loader or the applier, and keeps the background work in step:
 * index builds give way before a write, and publications learn of it afterwards.
 */
record BatchDispatcher(
    PostgresSession first,
    LockedTables tables,
    ParallelLoader loader,
    ChangeApplier applier,
    StagedLoadPublisher publisher,
    IndexRebuilder indexes,
    PostgresSettings settings) {

  Outcome load(List<Batch> batches, BlockedRowWaitPolicy wait) {
    rollBackPrewrite();
    endBlockingBuilds(List.of(batches), wait);
    markFilledColumns(batches);
    List<Batch> sized = sized(batches);
    Outcome outcome = loader.load(sized, wait);
    tellPublisher(List.of(sized), wait, outcome);
    return outcome;
  }

  void prewrite(List<List<Batch>> steps, BlockedRowWaitPolicy wait) {
    endBlockingBuilds(steps, wait);
    applier.prewrite(steps.stream().map(this::sized).toList(), wait);
  }

  Outcome apply(
      List<List<Batch>> steps, BlockedRowWaitPolicy wait, PendingCommit.BeforeCommit ending) {
    endBlockingBuilds(steps, wait);
    steps.forEach(this::markFilledColumns);
    List<List<Batch>> sized = steps.stream().map(this::sized).toList();
    Outcome outcome = applier.apply(sized, wait, ending);
    tellPublisher(sized, wait, outcome);
    sized.stream()
        .flatMap(List::stream)
        .filter(batch -> batch.kind() == Batch.Kind.CLEAR)
        .forEach(batch -> tables.logEmptied(batch.table(), "because its source was truncated"));
    return outcome;
  }

  /** Frees the sessions for other work. */
  void rollBackPrewrite() {
    applier.rollBack();
  }

  private void endBlockingBuilds(List<List<Batch>> steps, BlockedRowWaitPolicy wait) {
    Set<TableName> written = new HashSet<>(wait.rows().keySet());
    steps.forEach(step -> step.forEach(batch -> written.add(batch.table())));
    try {
      indexes.beforeWriting(written);
    } catch (SQLException e) {
      throw PostgresErrors.explain(e, "making way for a commit");
    }
  }

  private void markFilledColumns(List<Batch> batches) {
    if (batches.stream().map(Batch::table).anyMatch(tables::isStaged)) {
      rollBackPrewrite();
      try {
        tables.markFilledColumns(first, batches, settings.controlSchema());
      } catch (SQLException e) {
        throw PostgresErrors.explain(e, "writing a staged load");
      }
    }
  }

  private void tellPublisher(List<List<Batch>> steps, BlockedRowWaitPolicy wait, Outcome outcome) {
    Set<TableName> blocked = new HashSet<>(wait.rows().keySet());
    blocked.addAll(outcome.blocked().keySet());
    publisher.afterWrite(steps, blocked);
  }

  /** Splits large batches: restored ones may have been built under a larger batch_rows. */
  private List<Batch> sized(List<Batch> batches) {
    int maxRows = settings.batchRows();
    List<Batch> sized = new ArrayList<>();
    for (Batch batch : batches) {
      if (batch.rows() > maxRows) {
        IntStream.rangeClosed(0, (batch.rows() - 1) / maxRows)
            .forEach(part -> sized.add(batch.select(row -> row / maxRows == part)));
      } else if (batch.rows() > 0 || batch.kind() == Batch.Kind.CLEAR) {
        sized.add(batch);
      }
    }
    return sized;
  }
}
