package espelho.source.sqlserver;

import static java.util.Objects.requireNonNull;
import static org.awaitility.Awaitility.await;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.BiConsumer;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.apache.flink.api.connector.source.ReaderInfo;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SourceSplit;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.core.io.SimpleVersionedSerialization;
import org.apache.flink.metrics.testutils.MetricListener;
import org.apache.flink.runtime.metrics.groups.InternalSourceReaderMetricGroup;
import org.apache.flink.util.InstantiationUtil;
import org.awaitility.core.ThrowingRunnable;
import org.jspecify.annotations.Nullable;

/**
 * Runs a source's enumerator and readers on the test's thread, so that a test decides where each
 * checkpoint and failure falls. State and events pass through their serializers.
 */
final class SourceDriver<T, S extends SourceSplit, E> implements AutoCloseable {

  /** A checkpoint. */
  record Saved(byte[] enumerator, List<List<byte[]>> readers) {
    long size() {
      return enumerator.length
          + readers.stream().flatMap(List::stream).mapToLong(s -> s.length).sum();
    }
  }

  private final Source<T, S, E> source;
  private final int parallelism;
  private final Consumer<List<T>> committer;
  private final MetricListener metrics = new MetricListener();
  private final ConcurrentLinkedQueue<ThrowingRunnable> mail = new ConcurrentLinkedQueue<>();
  private final Map<Integer, SourceReader<T, S>> readers = new TreeMap<>();
  private final Map<Integer, List<S>> assignedSinceSaved = new HashMap<>();
  private final List<T> pending = new ArrayList<>();
  private final SplitEnumerator<S, E> enumerator;
  private @Nullable Saved saved;
  private long checkpointId;

  /** The committer gets, at each checkpoint, what was emitted since the one before. */
  SourceDriver(
      Source<T, S, E> source, int parallelism, @Nullable Saved from, Consumer<List<T>> committer)
      throws Exception {
    this.source = source;
    this.parallelism = parallelism;
    this.committer = committer;
    saved = from;
    enumerator =
        from == null
            ? source.createEnumerator(enumeratorContext())
            : source.restoreEnumerator(
                enumeratorContext(),
                SimpleVersionedSerialization.readVersionAndDeSerialize(
                    source.getEnumeratorCheckpointSerializer(), from.enumerator()));
    enumerator.start();
    startReaders();
  }

  /** Emitted, and not yet covered by a checkpoint. */
  List<T> pending() {
    return pending;
  }

  long counter(String name) {
    return metrics.getCounter(name).orElseThrow().getCount();
  }

  /** Polls each reader once. Returns whether any has more. */
  boolean step() throws Exception {
    deliverMail();
    boolean more = false;
    for (SourceReader<T, S> reader : readers.values()) {
      more |= reader.pollNext(output()) == InputStatus.MORE_AVAILABLE;
    }
    return more;
  }

  /** Stops right after the poll that makes the condition true. Takes no checkpoint. */
  void stepUntil(BooleanSupplier done) {
    until(done, false);
  }

  /** The same, with a checkpoint after every poll. */
  void stepUntilWithCheckpoints(BooleanSupplier done) {
    await()
        .pollInSameThread()
        .pollDelay(Duration.ZERO)
        .pollInterval(Duration.ofMillis(1))
        .until(
            () -> {
              step();
              checkpoint();
              return done.getAsBoolean();
            });
  }

  void runUntil(BooleanSupplier done) {
    until(done, true);
  }

  Saved checkpoint() throws Exception {
    deliverMail();
    checkpointId++;
    byte[] coordinator =
        SimpleVersionedSerialization.writeVersionAndSerialize(
            source.getEnumeratorCheckpointSerializer(), enumerator.snapshotState(checkpointId));
    List<List<byte[]>> states = new ArrayList<>();
    for (SourceReader<T, S> reader : readers.values()) {
      List<byte[]> splits = new ArrayList<>();
      for (S split : reader.snapshotState(checkpointId)) {
        splits.add(
            SimpleVersionedSerialization.writeVersionAndSerialize(
                source.getSplitSerializer(), split));
      }
      states.add(splits);
    }
    saved = new Saved(coordinator, states);
    assignedSinceSaved.clear();
    committer.accept(List.copyOf(pending));
    pending.clear();
    for (SourceReader<T, S> reader : readers.values()) {
      reader.notifyCheckpointComplete(checkpointId);
    }
    enumerator.notifyCheckpointComplete(checkpointId);
    return saved;
  }

  /** The readers end as soon as the savepoint completes, before any event can reach them. */
  void stopWithSavepoint() throws Exception {
    checkpoint();
    closeReaders();
    deliverMail();
    enumerator.close();
  }

  @Nullable Saved lastSaved() {
    return saved;
  }

  /** A task failure: the readers fall back to the last checkpoint, and the enumerator lives on. */
  void failReaders() throws Exception {
    deliverMail();
    closeReaders();
    pending.clear();
    for (int subtask = 0; subtask < parallelism; subtask++) {
      enumerator.addSplitsBack(assignedSinceSaved.getOrDefault(subtask, List.of()), subtask);
    }
    assignedSinceSaved.clear();
    startReaders();
  }

  @Override
  public void close() throws Exception {
    closeReaders();
    enumerator.close();
  }

  private void until(BooleanSupplier done, boolean checkpoints) {
    await()
        .pollInSameThread()
        .dontCatchUncaughtExceptions()
        .pollDelay(Duration.ZERO)
        .pollInterval(Duration.ofMillis(2))
        .atMost(Duration.ofSeconds(20))
        .until(
            () -> {
              boolean more = true;
              while (more && !done.getAsBoolean()) {
                more = step();
              }
              if (checkpoints) {
                checkpoint();
              }
              return done.getAsBoolean();
            });
  }

  private void startReaders() throws Exception {
    for (int subtask = 0; subtask < parallelism; subtask++) {
      SourceReader<T, S> reader = source.createReader(readerContext(subtask));
      readers.put(subtask, reader);
      List<S> splits = new ArrayList<>();
      for (int old = subtask; saved != null && old < saved.readers().size(); old += parallelism) {
        for (byte[] split : saved.readers().get(old)) {
          splits.add(
              SimpleVersionedSerialization.readVersionAndDeSerialize(
                  source.getSplitSerializer(), split));
        }
      }
      if (!splits.isEmpty()) {
        reader.addSplits(splits);
      }
      enumerator.addReader(subtask);
      reader.start();
    }
  }

  private void closeReaders() throws Exception {
    for (SourceReader<T, S> reader : readers.values()) {
      reader.close();
    }
    readers.clear();
  }

  private void deliverMail() throws Exception {
    for (ThrowingRunnable letter = mail.poll(); letter != null; letter = mail.poll()) {
      try {
        letter.run();
      } catch (Exception | Error e) {
        throw e;
      } catch (Throwable e) {
        throw new AssertionError(e);
      }
    }
  }

  private SourceReaderContext readerContext(int subtask) {
    var group = InternalSourceReaderMetricGroup.mock(metrics.getMetricGroup());
    return proxy(
        SourceReaderContext.class,
        (self, method, args) ->
            switch (method.getName()) {
              case "metricGroup" -> group;
              case "getConfiguration" -> new Configuration();
              case "getIndexOfSubtask" -> subtask;
              case "sendSplitRequest" ->
                  mail.add(() -> enumerator.handleSplitRequest(subtask, null));
              case "sendSourceEventToCoordinator" ->
                  mail.add(
                      () ->
                          enumerator.handleSourceEvent(
                              subtask, InstantiationUtil.clone((SourceEvent) args[0])));
              default -> throw new UnsupportedOperationException(method.getName());
            });
  }

  @SuppressWarnings("unchecked")
  private SplitEnumeratorContext<S> enumeratorContext() {
    return proxy(
        SplitEnumeratorContext.class,
        (self, method, args) ->
            switch (method.getName()) {
              case "currentParallelism" -> parallelism;
              case "registeredReaders" ->
                  readers.keySet().stream()
                      .collect(Collectors.toMap(i -> i, i -> new ReaderInfo(i, "")));
              case "assignSplit" -> mail.add(() -> assign((S) args[0], (int) args[1]));
              case "sendEventToSourceReader" ->
                  mail.add(
                      () -> recipient((int) args[0]).handleSourceEvents((SourceEvent) args[1]));
              // The one periodic call only repeats lost messages, and none are lost here.
              case "callAsync" ->
                  args.length > 2
                      || mail.add(
                          () ->
                              call(
                                  (Callable<Object>) args[0],
                                  (BiConsumer<Object, Throwable>) args[1]));
              default -> throw new UnsupportedOperationException(method.getName());
            });
  }

  private void assign(S split, int subtask) {
    assignedSinceSaved.computeIfAbsent(subtask, i -> new ArrayList<>()).add(split);
    recipient(subtask).addSplits(List.of(split));
  }

  private SourceReader<T, S> recipient(int subtask) {
    return requireNonNull(readers.get(subtask), "Flink fails a job whose ended task gets an event");
  }

  private static void call(Callable<Object> task, BiConsumer<Object, Throwable> handler) {
    Object result;
    try {
      result = task.call();
    } catch (Exception e) {
      handler.accept(null, e);
      return;
    }
    handler.accept(result, null);
  }

  @SuppressWarnings("unchecked")
  private ReaderOutput<T> output() {
    return proxy(
        ReaderOutput.class,
        (self, method, args) ->
            method.getName().equals("collect") ? pending.add((T) args[0]) : self);
  }

  private static <I> I proxy(Class<I> type, InvocationHandler handler) {
    return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, handler));
  }
}
