package espelho.source.sqlserver.reader;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import espelho.connector.sqlserver.CaptureCatalog;
import espelho.connector.sqlserver.CaptureJobMonitor;
import espelho.connector.sqlserver.SqlServerCatalog;
import espelho.connector.sqlserver.SqlServerSession;
import espelho.encode.RowEncoder;
import espelho.lab.sqlserver.engine.Table;
import espelho.model.Change;
import espelho.model.Op;
import espelho.model.RowKey;
import espelho.model.SourcePosition;
import espelho.model.TableBinding;
import espelho.source.sqlserver.SourceFixture;
import java.io.IOException;
import java.lang.ref.WeakReference;
import java.sql.SQLException;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ColumnBackfillIT extends SourceFixture {
  private static final int ROWS = 20;

  /** With the larger rows, the one chunk stays open after the first piece. */
  @ParameterizedTest
  @ValueSource(ints = {1, 1 << 20})
  void leavesOutRowsThatChangedWithoutKeepingEveryChangedKeyInMemory(int rowBytes)
      throws Exception {
    Table items = table("items", "id", "id:int", "v:varchar(max)");
    IntStream.range(0, ROWS).forEach(id -> items.insert(id, "x".repeat(rowBytes)));
    db.cdc().scan();
    ReaderSettings settings = replication();
    TableBinding binding = settings.bindings().get(0);
    try (SqlServerSession session = new SqlServerSession(settings.connection());
        SqlServerSession own = new SqlServerSession(settings.connection())) {
      CaptureJobMonitor capture = new CaptureJobMonitor(session);
      CaptureCatalog catalog = new SqlServerCatalog(session, settings.tables()).readCaptured();
      CapturedTable captured =
          RetentionCheck.capturedTable(settings, binding, catalog, instance -> true);
      RowEncoderCache encoders = new RowEncoderCache(ZoneOffset.UTC);
      ColumnBackfill backfill = new ColumnBackfill(settings, captured, own, capture, encoders);
      StreamPosition behind = position(capture);
      items.insert(-1, "ahead of the stream");
      db.cdc().scan();
      assertThat(backfill.rowsDueAt(behind)).isEmpty();

      RowKey first = observe(backfill, encoders.of(binding), 0);
      RowKey last = observe(backfill, encoders.of(binding), ROWS - 1);
      WeakReference<byte[]> unrelated =
          new WeakReference<>(observe(backfill, encoders.of(binding), 999).bytes());
      System.gc();
      assertThat(unrelated.get()).isNull();

      List<RowKey> written = new ArrayList<>();
      await()
          .pollInSameThread()
          .until(
              () -> {
                db.cdc().scan();
                backfill
                    .rowsDueAt(position(capture))
                    .forEach(row -> written.add(((Change) row).key()));
                return backfill.isDone();
              });
      assertThat(written).hasSize(ROWS - 1).doesNotContain(first, last);
    }
  }

  private static StreamPosition position(CaptureJobMonitor capture) throws SQLException {
    return new StreamPosition(
        capture.lastCommit().orElseThrow().lsn(), 0, true, Map.of(), Set.of());
  }

  private static RowKey observe(ColumnBackfill backfill, RowEncoder encoder, int id)
      throws IOException {
    Change change =
        encoder.encodeValues(
            Op.DELETE, List.of("id"), new Object[] {id}, SourcePosition.SNAPSHOT, 0);
    backfill.observe(List.of(change));
    return change.key();
  }
}
