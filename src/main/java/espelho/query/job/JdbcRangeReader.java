package espelho.query.job;

import static java.util.Objects.requireNonNull;

import espelho.model.EspelhoException;
import espelho.model.TableBinding;
import espelho.query.source.AdaptiveFetchSize;
import espelho.query.source.QuerySource;
import espelho.query.source.SqlCondition;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.base.DeliveryGuarantee;
import org.apache.flink.connector.base.source.reader.RecordsBySplits;
import org.apache.flink.connector.base.source.reader.RecordsWithSplitIds;
import org.apache.flink.connector.base.source.reader.splitreader.SplitReader;
import org.apache.flink.connector.base.source.reader.splitreader.SplitsAddition;
import org.apache.flink.connector.base.source.reader.splitreader.SplitsChange;
import org.apache.flink.connector.jdbc.core.datastream.source.JdbcSourceOptions;
import org.apache.flink.connector.jdbc.core.datastream.source.reader.JdbcSourceSplitReader;
import org.apache.flink.connector.jdbc.core.datastream.source.reader.RecordAndOffset;
import org.apache.flink.connector.jdbc.core.datastream.source.split.JdbcSourceSplit;
import org.apache.flink.util.ExceptionUtils;
import org.jspecify.annotations.Nullable;

/**
 * Runs flink-connector-jdbc's split reader on one key range after another. A failed range fails
 * only its own read, so that the job's other tables and windows can still be published.
 */
final class JdbcRangeReader implements SplitReader<RecordAndOffset<StagingBlock>, JdbcSourceSplit> {
  static final TypeInformation<StagingBlock> BLOCKS = TypeInformation.of(StagingBlock.class);

  private final ExtractionPlan plan;
  private final QueryReaderConnection connections;
  private final SourceReaderContext context;
  private final Deque<JdbcSourceSplit> waiting = new ArrayDeque<>();
  private final Set<Integer> failedReads;
  private @Nullable JdbcSourceSplitReader<StagingBlock> delegate;
  private @Nullable StagingBlockEncoder encoder;

  JdbcRangeReader(
      ExtractionPlan plan,
      QueryReaderConnection connections,
      Set<Integer> failedReads,
      SourceReaderContext context) {
    this.failedReads = failedReads;
    this.plan = plan;
    this.connections = connections;
    this.context = context;
  }

  @Override
  public RecordsWithSplitIds<RecordAndOffset<StagingBlock>> fetch() throws IOException {
    var records = new RecordsBySplits.Builder<RecordAndOffset<StagingBlock>>();
    JdbcSourceSplit split = waiting.peek();
    if (split == null) {
      return records.build();
    }
    Object[] indexes = requireNonNull(split.getParameters());
    int read = (Integer) indexes[0];
    if (failedReads.contains(read)) {
      return finish(records);
    }
    try {
      if (delegate == null) {
        delegate = open(split.splitId(), read, (Integer) indexes[1]);
      }
      RecordsWithSplitIds<RecordAndOffset<StagingBlock>> fetched = delegate.fetch();
      if (fetched.nextSplit() != null) {
        records.add(split, requireNonNull(fetched.nextRecordFromSplit()));
      }
      if (fetched.finishedSplits().isEmpty()) {
        return records.build();
      }
      records.add(split, new RecordAndOffset<>(StagingBlock.end(read), 0, 0));
    } catch (SQLException | RuntimeException e) {
      records.add(split, new RecordAndOffset<>(StagingBlock.failed(read, explain(e, read)), 0, 0));
      failedReads.add(read);
      // Closing the connection discards the rest of the result.
      connections.closeConnection();
    }
    return finish(records);
  }

  private JdbcSourceSplitReader<StagingBlock> open(String id, int index, int range)
      throws SQLException {
    TableRead read = plan.reads().get(index);
    SqlCondition where = read.ranges().get(range);
    Configuration settings =
        new Configuration()
            .set(JdbcSourceOptions.AUTO_COMMIT, connections.prepare(read, where).getAutoCommit())
            .set(JdbcSourceOptions.RESULTSET_FETCH_SIZE, AdaptiveFetchSize.INITIAL)
            .set(JdbcSourceOptions.READER_FETCH_BATCH_SIZE, 1);
    JdbcSourceSplitReader<StagingBlock> reader =
        new JdbcSourceSplitReader<>(
            context,
            settings,
            BLOCKS,
            connections,
            DeliveryGuarantee.AT_LEAST_ONCE,
            result -> {
              if (encoder == null) {
                QuerySource source = connections.querySource();
                encoder = new StagingBlockEncoder(index, read, plan.zone(), source, result);
              }
              return encoder.next(result);
            });
    String[] parameters = where.parameters().toArray(String[]::new);
    JdbcSourceSplit split =
        new JdbcSourceSplit(id, read.select() + where.where(), parameters, null);
    reader.handleSplitsChanges(new SplitsAddition<>(List.of(split)));
    return reader;
  }

  private RecordsWithSplitIds<RecordAndOffset<StagingBlock>> finish(
      RecordsBySplits.Builder<RecordAndOffset<StagingBlock>> records) {
    records.addFinishedSplit(waiting.remove().splitId());
    delegate = null;
    encoder = null;
    return records.build();
  }

  private EspelhoException explain(Exception failure, int read) throws IOException {
    TableBinding table = plan.reads().get(read).layout().binding();
    String doing = "reading " + table.source();
    Optional<SQLException> cause = ExceptionUtils.findThrowable(failure, SQLException.class);
    return EspelhoException.findIn(failure)
        .or(() -> cause.map(error -> explain(error, doing, table)))
        .orElseThrow(() -> new IOException("Failed while " + doing, failure));
  }

  /** The start-up checks try a filter on no rows, and the server's error does not name it. */
  private EspelhoException explain(SQLException error, String doing, TableBinding table) {
    EspelhoException explained = connections.querySource().explain(error, doing);
    return explained.isTransient() || table.shaping().filter() == null
        ? explained
        : new EspelhoException(
            explained.kind(),
            explained.getMessage()
                + " The table's filter must fail on no row: look for a conversion or a division in it.");
  }

  boolean hasSplits() {
    return !waiting.isEmpty();
  }

  @Override
  public void handleSplitsChanges(SplitsChange<JdbcSourceSplit> change) {
    waiting.addAll(change.splits());
  }

  /** A fetch ends after one block, or when the connection is shut down. */
  @Override
  public void wakeUp() {}

  /**
   * Flink closes an idle split reader while the next one starts, so the source reader closes the
   * shared connection instead.
   */
  @Override
  public void close() {}
}
