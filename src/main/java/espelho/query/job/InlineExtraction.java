package espelho.query.job;

import espelho.connector.postgres.session.PostgresSession;
import espelho.flink.compat.AbsentReaderContext;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.apache.flink.api.common.accumulators.Accumulator;
import org.apache.flink.connector.base.source.reader.RecordsWithSplitIds;
import org.apache.flink.connector.base.source.reader.splitreader.SplitsAddition;
import org.apache.flink.connector.jdbc.core.datastream.source.reader.RecordAndOffset;

/**
 * Runs an extraction job's reader and copier on the calling thread, for a pass inside a stream's
 * job, which cannot submit another. It needs no second connection to the target.
 */
public final class InlineExtraction implements Extractor {
  @Override
  public int readers() {
    return 1;
  }

  @Override
  public boolean usesPassSession() {
    return true;
  }

  @Override
  @SuppressWarnings("FutureReturnValueIgnored") // Disconnecting cannot fail.
  public List<ReadCounts> run(
      ExtractionPlan plan,
      PostgresSession session,
      Consumer<String> progress,
      CompletableFuture<?> stop) {
    Map<String, Accumulator<?, ?>> accumulators = new HashMap<>();
    StagingCopier copier = new StagingCopier(plan, () -> session, accumulators::put);
    QueryReaderConnection connection = new QueryReaderConnection(plan);
    stop.thenRun(connection::shutDown);
    Set<Integer> failedReads = new HashSet<>();
    JdbcRangeReader reader =
        new JdbcRangeReader(plan, connection, failedReads, AbsentReaderContext.create());
    reader.handleSplitsChanges(new SplitsAddition<>(JdbcRangeSource.splitsOf(plan)));
    try {
      while (reader.hasSplits() && !stop.isDone()) {
        for (StagingBlock block : blocksIn(reader.fetch())) {
          if (!copier.accept(block)) {
            failedReads.add(block.read());
            // Closing the connection discards the rest of the result.
            connection.closeConnection();
          }
        }
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } finally {
      connection.shutDown();
    }
    Map<String, Object> results = new HashMap<>();
    accumulators.forEach((name, accumulator) -> results.put(name, accumulator.getLocalValue()));
    return ReadCounts.of(results, plan);
  }

  /** A fetch has the records of one split at most. */
  private static List<StagingBlock> blocksIn(
      RecordsWithSplitIds<RecordAndOffset<StagingBlock>> fetched) {
    List<StagingBlock> blocks = new ArrayList<>();
    if (fetched.nextSplit() != null) {
      for (var next = fetched.nextRecordFromSplit();
          next != null;
          next = fetched.nextRecordFromSplit()) {
        blocks.add(next.getRecord());
      }
    }
    return blocks;
  }
}
