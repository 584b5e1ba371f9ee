package espelho.ops.verify;

import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.model.Change;
import espelho.model.Op;
import espelho.model.TableName;
import espelho.model.TupleLayout;
import espelho.ops.ToolProgressListener;
import java.nio.ByteBuffer;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;

/** Scans a table in the source and the target concurrently, into a {@link DigestSpool} each. */
final class DigestScan implements AutoCloseable {
  private static final int PROGRESS_ROWS = 10_000;

  final TableComparison comparison;
  final DigestSpool source = new DigestSpool();
  final DigestSpool target = new DigestSpool();

  private final ToolProgressListener listener;
  private final int[] keyFields;
  private final AtomicInteger nextPart = new AtomicInteger();
  private final AtomicBoolean failed = new AtomicBoolean();

  DigestScan(TableComparison comparison, ToolProgressListener listener) {
    this.comparison = comparison;
    this.listener = listener;
    ComparedColumns compared = comparison.compared;
    keyFields = compared.key().stream().mapToInt(compared.columns()::indexOf).toArray();
  }

  /** Reads the target on {@code scanning}, as the digesters may need the comparison's session. */
  DigestScan run(ExecutorService threads, int readers, PostgresSession scanning) {
    int sourceReaders = Math.min(readers, comparison.sourceTable.rangeCount());
    List<Runnable> tasks = new ArrayList<>(Collections.nCopies(sourceReaders, this::readSource));
    tasks.add(() -> readTarget(scanning));
    CompletableFuture<?>[] running =
        tasks.stream()
            .map(task -> CompletableFuture.runAsync(task, threads))
            .map(task -> task.whenComplete((done, e) -> failed.compareAndSet(false, e != null)))
            .toArray(CompletableFuture<?>[]::new);
    try {
      CompletableFuture.allOf(running).join();
    } catch (CompletionException e) {
      close();
      throw e.getCause() instanceof RuntimeException cause ? cause : e;
    }
    comparison.report.sourceRows = source.count();
    comparison.report.targetRows = target.count();
    return this;
  }

  private void readSource() {
    SourceRowDigester digester = comparison.newDigester();
    while (!failed.get()) {
      int part = nextPart.getAndIncrement();
      if (part >= comparison.sourceTable.rangeCount()) {
        break;
      }
      comparison.sourceTable.read(part, row -> addSourceRow(row, part, digester));
      showProgress();
    }
    digester.flush();
  }

  private void addSourceRow(SourceRow row, int part, SourceRowDigester digester) {
    if (row.rejection() != null) {
      comparison.report.note(row.rejection());
    }
    if (row.change() == null) {
      comparison.report.count(RowDifference.Kind.UNFIT, 1);
      return;
    }
    if (row.change().removedNuls() > 0) {
      comparison.report.note(
          "Some source values hold NUL characters, which the job removes. They were compared without them.");
    }
    byte[] key = keyTuple(row.change());
    digester.add(
        row,
        digest -> {
          if (source.add(new DigestSpool.Entry(key, digest, part)) % PROGRESS_ROWS == 0) {
            showProgress();
          }
        });
  }

  private void readTarget(PostgresSession scanning) {
    try {
      if (keyFields.length == 0) {
        new KeylessRowReader(comparison.compared, scanning).scan(target::add, this::proceeds);
        return;
      }
      TargetRowReader rows = new TargetRowReader(comparison.compared, scanning);
      byte[] last = null;
      do {
        last = rows.page(last, target::add);
      } while (proceeds() && last != null);
    } catch (SQLException e) {
      throw PostgresErrors.explain(e, "reading " + comparison.report.target());
    }
  }

  private boolean proceeds() {
    showProgress();
    return !failed.get();
  }

  private void showProgress() {
    long estimate = comparison.sourceTable.estimatedRows();
    String format =
        "%s: read %,d source rows and %,d target rows" + (estimate == 0 ? "" : ", of about %,d");
    TableName table = comparison.report.source();
    listener.report(
        String.format(Locale.ROOT, format, table, source.count(), target.count(), estimate));
  }

  /** Extracts the key's fields, in the unique index's order. A rejected row has no others. */
  private byte[] keyTuple(Change change) {
    byte[] tuple = change.tuple();
    boolean whole = change.op() != Op.DELETE;
    int[] starts = new int[keyFields.length];
    int size = TupleLayout.HEADER_BYTES;
    for (int i = 0; i < keyFields.length; i++) {
      int field = keyFields[i];
      long before = whole ? field : Arrays.stream(keyFields).filter(other -> other < field).count();
      for (starts[i] = TupleLayout.HEADER_BYTES; before > 0; before--) {
        starts[i] = TupleLayout.fieldEnd(tuple, starts[i]);
      }
      size += TupleLayout.fieldEnd(tuple, starts[i]) - starts[i];
    }
    ByteBuffer key = ByteBuffer.allocate(size);
    key.putShort((short) keyFields.length);
    for (int start : starts) {
      key.put(tuple, start, TupleLayout.fieldEnd(tuple, start) - start);
    }
    return key.array();
  }

  @Override
  public void close() {
    source.close();
    target.close();
  }
}
