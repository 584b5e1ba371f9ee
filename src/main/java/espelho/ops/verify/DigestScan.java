package espelho.ops.verify;

import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.model.Change;
import espelho.model.Op;
import espelho.model.TupleLayout;
import espelho.ops.ProgressListener;
import java.nio.ByteBuffer;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiConsumer;

/**
 * Scans a table in the source and the target concurrently, into one {@link DigestSpool} for each.
 */
final class DigestScan implements AutoCloseable {
  private static final int PROGRESS_ROWS = 10_000;

  final DigestSpool source = new DigestSpool();
  final DigestSpool target = new DigestSpool();

  private final TableComparison comparison;
  private final ProgressListener listener;
  private final int[] keyFields;
  private final AtomicInteger nextPart = new AtomicInteger();
  private final AtomicBoolean failed = new AtomicBoolean();

  DigestScan(TableComparison comparison, ProgressListener listener) {
    this.comparison = comparison;
    this.listener = listener;
    ComparedColumns compared = comparison.compared();
    keyFields = compared.key().stream().mapToInt(compared.columns()::indexOf).toArray();
  }

  /**
   * The target is read on {@code scanning}, because the source readers may need the comparison's
   * session for digests.
   */
  void run(ExecutorService threads, int readers, PostgresSession scanning) {
    List<Runnable> tasks =
        new ArrayList<>(
            Collections.nCopies(
                Math.min(readers, comparison.sourceTable().rangeCount()), this::readSource));
    tasks.add(() -> readTarget(new TargetRowReader(comparison.compared(), scanning)));
    try {
      CompletableFuture.allOf(
              tasks.stream()
                  .map(
                      task ->
                          CompletableFuture.runAsync(task, threads)
                              .whenComplete(
                                  (done, failure) -> failed.compareAndSet(false, failure != null)))
                  .toArray(CompletableFuture<?>[]::new))
          .join();
    } catch (CompletionException e) {
      throw e.getCause() instanceof RuntimeException cause ? cause : e;
    }
  }

  private void readSource() {
    DigestBuffer buffer = new DigestBuffer(comparison.newDigester());
    for (int next = nextPart.getAndIncrement();
        next < comparison.sourceTable().rangeCount() && !failed.get();
        next = nextPart.getAndIncrement()) {
      int part = next;
      BiConsumer<SourceRow, RowDigest> addToSpool =
          (row, digest) -> {
            if (source.add(new DigestSpool.Entry(keyTuple(row.requireChange()), digest, part))
                    % PROGRESS_ROWS
                == 0) {
              showProgress();
            }
          };
      comparison
          .sourceTable()
          .read(
              part,
              row -> {
                if (row.rejection() != null) {
                  comparison.report().note(row.rejection());
                }
                if (row.change() == null) {
                  comparison.report().count(RowDifference.Kind.UNFIT, 1);
                } else {
                  buffer.add(row, addToSpool);
                }
              });
      showProgress();
    }
    buffer.flush();
  }

  private void readTarget(TargetRowReader rows) {
    try {
      Optional<byte[]> last = Optional.empty();
      do {
        last =
            rows.page(
                last.orElse(null),
                (keyTuple, digest) -> target.add(new DigestSpool.Entry(keyTuple, digest, 0)));
        showProgress();
      } while (last.isPresent() && !failed.get());
    } catch (SQLException e) {
      throw PostgresErrors.explain(e, "reading " + comparison.report().target());
    }
  }

  private void showProgress() {
    long estimate = comparison.sourceTable().estimatedRows();
    listener.report(
        String.format(
                Locale.ROOT,
                "%s: read %,d source rows and %,d target rows",
                comparison.report().source(),
                source.count(),
                target.count())
            + (estimate == 0 ? "" : String.format(Locale.ROOT, ", of about %,d", estimate)));
  }

  /**
   * Extracts the key's fields, in the order of the unique index. A rejected row's tuple has only
   * those fields.
   */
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
