package espelho.flink.source;

import espelho.flink.compat.RestartSuppression;
import espelho.flink.operator.EncodingFailureHandler;
import espelho.flink.operator.StreamMessage;
import espelho.model.SourceEvent;
import espelho.model.TableName;
import java.util.List;
import java.util.Set;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SourceSplit;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.util.function.SerializableSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Wraps a Flink source so that its readers run under a byte budget. The wrapped source is built
 * only in the process that runs it, so its secrets are never in the job graph.
 *
 * @param <S> the wrapped source's splits
 * @param <E> its enumerator's state
 */
public final class BudgetedSource<S extends SourceSplit, E> implements Source<StreamMessage, S, E> {

  private static final long serialVersionUID = 1L;

  private final SerializableSupplier<Source<SourceEvent, ?, ?>> factory;
  private final List<TableName> tables;
  private final Set<TableName> foldedTables;
  private final long budgetBytes;
  private final EncodingFailureHandler failureHandler;
  private transient @Nullable Source<SourceEvent, S, E> source;

  /**
   * @param foldedTables those of which the target keeps only each key's net change
   * @param budgetBytes the readers share it equally
   */
  public BudgetedSource(
      SerializableSupplier<Source<SourceEvent, ?, ?>> factory,
      List<TableName> tables,
      Set<TableName> foldedTables,
      long budgetBytes,
      EncodingFailureHandler failureHandler) {
    this.failureHandler = failureHandler;
    this.factory = factory;
    this.tables = List.copyOf(tables);
    this.foldedTables = Set.copyOf(foldedTables);
    this.budgetBytes = budgetBytes;
  }

  @Override
  public Boundedness getBoundedness() {
    return Boundedness.CONTINUOUS_UNBOUNDED;
  }

  @Override
  public SourceReader<StreamMessage, S> createReader(SourceReaderContext context) throws Exception {
    long share =
        Math.max(BlockPackingOutput.BLOCK_BYTES, budgetBytes / context.currentParallelism());
    return new BudgetedReader<>(
        source().createReader(context),
        context.getIndexOfSubtask(),
        share,
        tables,
        foldedTables,
        failureHandler.forTask());
  }

  @Override
  public SplitEnumerator<S, E> createEnumerator(SplitEnumeratorContext<S> context)
      throws Exception {
    return source().createEnumerator(context);
  }

  @Override
  public SplitEnumerator<S, E> restoreEnumerator(SplitEnumeratorContext<S> context, E state)
      throws Exception {
    return source().restoreEnumerator(context, state);
  }

  @Override
  public SimpleVersionedSerializer<S> getSplitSerializer() {
    return source().getSplitSerializer();
  }

  @Override
  public SimpleVersionedSerializer<E> getEnumeratorCheckpointSerializer() {
    return source().getEnumeratorCheckpointSerializer();
  }

  // Splits and enumerator state only pass from the wrapped source back to itself.
  @SuppressWarnings("unchecked")
  private synchronized Source<SourceEvent, S, E> source() {
    if (source == null) {
      try {
        source = (Source<SourceEvent, S, E>) factory.get();
      } catch (RuntimeException e) {
        throw RestartSuppression.classify(e);
      }
    }
    return source;
  }
}
