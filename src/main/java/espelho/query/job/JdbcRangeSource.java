package espelho.query.job;

import espelho.model.EspelhoException;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.jdbc.core.datastream.source.enumerator.JdbcSourceEnumStateSerializer;
import org.apache.flink.connector.jdbc.core.datastream.source.enumerator.JdbcSourceEnumerator;
import org.apache.flink.connector.jdbc.core.datastream.source.enumerator.JdbcSourceEnumeratorState;
import org.apache.flink.connector.jdbc.core.datastream.source.enumerator.JdbcSqlSplitEnumeratorBase;
import org.apache.flink.connector.jdbc.core.datastream.source.reader.JdbcSourceReader;
import org.apache.flink.connector.jdbc.core.datastream.source.split.JdbcSourceSplit;
import org.apache.flink.connector.jdbc.core.datastream.source.split.JdbcSourceSplitSerializer;
import org.apache.flink.core.io.SimpleVersionedSerializer;

/**
 * A Flink source built from flink-connector-jdbc's parts. That connector's builder allows only one
 * query, keeps the password in the job graph, and ignores the connection provider that a shared
 * snapshot needs.
 */
record JdbcRangeSource(ExtractionPlan plan)
    implements Source<StagingBlock, JdbcSourceSplit, JdbcSourceEnumeratorState> {
  @Override
  public Boundedness getBoundedness() {
    return Boundedness.BOUNDED;
  }

  @Override
  public SourceReader<StagingBlock, JdbcSourceSplit> createReader(SourceReaderContext context) {
    QueryReaderConnection connections = new QueryReaderConnection(plan);
    Set<Integer> failedReads = ConcurrentHashMap.newKeySet();
    return new JdbcSourceReader<>(
        () -> new JdbcRangeReader(plan, connections, failedReads, context),
        new Configuration(),
        context) {
      @Override
      public void close() throws Exception {
        // Disconnect first, since a thread that waits for the database would delay a cancellation.
        connections.shutDown();
        super.close();
      }
    };
  }

  @Override
  public SplitEnumerator<JdbcSourceSplit, JdbcSourceEnumeratorState> createEnumerator(
      SplitEnumeratorContext<JdbcSourceSplit> context) {
    return new JdbcSourceEnumerator(context, new Splits(), null, new ArrayList<>());
  }

  @Override
  public SplitEnumerator<JdbcSourceSplit, JdbcSourceEnumeratorState> restoreEnumerator(
      SplitEnumeratorContext<JdbcSourceSplit> context, JdbcSourceEnumeratorState state) {
    throw new EspelhoException(
        EspelhoException.Kind.MISCONFIGURED,
        "A query source keeps its state in the target, and cannot start from a savepoint. Run it without one.");
  }

  @Override
  public JdbcSourceSplitSerializer getSplitSerializer() {
    return new JdbcSourceSplitSerializer();
  }

  @Override
  public SimpleVersionedSerializer<JdbcSourceEnumeratorState> getEnumeratorCheckpointSerializer() {
    return new JdbcSourceEnumStateSerializer(getSplitSerializer());
  }

  /** The connector logs splits and bounds are row values, so splits only index into the plan. */
  static List<JdbcSourceSplit> splitsOf(ExtractionPlan plan) {
    List<JdbcSourceSplit> splits = new ArrayList<>();
    for (int read = 0; read < plan.reads().size(); read++) {
      for (int range = 0; range < plan.reads().get(read).ranges().size(); range++) {
        String id = Integer.toString(splits.size());
        splits.add(new JdbcSourceSplit(id, "", new Serializable[] {read, range}, null));
      }
    }
    return splits;
  }

  private final class Splits extends JdbcSqlSplitEnumeratorBase<JdbcSourceSplit> {
    private static final long serialVersionUID = 1L;

    Splits() {
      super(null);
    }

    @Override
    public List<JdbcSourceSplit> enumerateSplits(Supplier<Boolean> wanted) {
      return splitsOf(plan);
    }
  }
}
