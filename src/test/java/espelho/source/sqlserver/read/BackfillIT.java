package espelho.source.sqlserver.read;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import espelho.encode.RowEncoder;
import espelho.lab.sqlserver.engine.Table;
import espelho.model.Change;
import espelho.model.Key;
import espelho.model.Op;
import espelho.model.Position;
import espelho.model.TableBinding;
import espelho.source.sqlserver.SourceFixture;
import espelho.source.sqlserver.server.CaptureJob;
import espelho.source.sqlserver.server.Catalog;
import espelho.source.sqlserver.server.CatalogReader;
import espelho.source.sqlserver.server.SqlSession;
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

class BackfillIT extends SourceFixture {
  private static final int ROWS = 20;

  /** With the larger rows, the one chunk stays open after the first piece. */
  @ParameterizedTest
  @ValueSource(ints = {1, 1 << 20})
  void leavesOutRowsThatChangedWithoutKeepingEveryChangedKeyInMemory(int rowBytes)
      throws Exception {
    Table items = table("items", "id", "id:int", "v:varchar(max)");
    IntStream.range(0, ROWS).forEach(id -> items.insert(id, "x".repeat(rowBytes)));
    db.cdc().scan();
    Replication replication = replication();
    TableBinding binding = replication.bindings().get(0);
    try (SqlSession session = new SqlSession(replication.settings());
        SqlSession own = new SqlSession(replication.settings())) {
      CaptureJob capture = new CaptureJob(session);
      Catalog catalog = new CatalogReader(session, replication.tables()).read();
      Feed feed = Continuity.feed(replication, binding, catalog, instance -> true);
      Encoders encoders = new Encoders(ZoneOffset.UTC);
      Backfill backfill = new Backfill(replication, feed, own, capture, encoders);
      StreamPosition behind = position(capture);
      items.insert(-1, "ahead of the stream");
      db.cdc().scan();
      assertThat(backfill.rowsDueAt(behind)).isEmpty();

      Key first = observe(backfill, encoders.of(binding), 0);
      Key last = observe(backfill, encoders.of(binding), ROWS - 1);
      WeakReference<byte[]> unrelated =
          new WeakReference<>(observe(backfill, encoders.of(binding), 999).bytes());
      System.gc();
      assertThat(unrelated.get()).isNull();

      List<Key> written = new ArrayList<>();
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

  private static StreamPosition position(CaptureJob capture) throws SQLException {
    return new StreamPosition(
        capture.lastCommit().orElseThrow().lsn(), 0, true, Map.of(), Set.of());
  }

  private static Key observe(Backfill backfill, RowEncoder encoder, int id) throws IOException {
    Change change =
        encoder.encodeValues(Op.DELETE, List.of("id"), new Object[] {id}, Position.SNAPSHOT, 0);
    backfill.observe(List.of(change));
    return change.key();
  }
}
