package espelho.job;

import espelho.buffer.ChangeBufferFactory;
import espelho.commit.store.MarkerTableEntry;
import espelho.commit.store.ReplicaState;
import espelho.config.PipelineSettings;
import espelho.config.TableMapping;
import espelho.model.CheckFindings;
import espelho.model.HistoryPosition;
import espelho.model.Lsn;
import espelho.model.TableBinding;
import espelho.model.TableMode;
import espelho.model.TableName;
import espelho.source.ChangeSource;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * Stores in the marker, for each table in mode {@code soft_delete} or {@code history}, its mode and
 * a random id of its load. They are entries of the source's identity map, so their format is fixed.
 */
public final class StoredTableModes {
  private static final String FACT = "mode of ";

  private StoredTableModes() {}

  static boolean isFact(String name) {
    return name.startsWith(FACT);
  }

  /**
   * The entries to store. Reports a mode that has changed without a new load, since rows written in
   * one mode are wrong in another.
   */
  static Map<String, String> facts(
      PipelineSettings pipeline, @Nullable ReplicaState replica, CheckFindings findings) {
    Map<String, String> facts = new TreeMap<>();
    for (TableMapping table : pipeline.tables()) {
      String fact = table.mode() + " " + UUID.randomUUID();
      MarkerTableEntry known = replica == null ? null : replica.tables().get(table.source());
      if (replica != null && known != null && known.loadSuffix().equals(table.load().suffix())) {
        Map<String, String> stored = replica.sourceIdentity();
        fact = stored.getOrDefault(name(table.source()), TableMode.UPSERT.toString());
        String was = fact.replaceFirst(" .*", "");
        if (!was.equals(table.mode().toString())) {
          findings.problem(
              "Table %s was loaded in mode %s, and now has mode %s."
                  .formatted(table.source(), was, table.mode()),
              "Put the mode back, or change its load_suffix to load it again.");
        }
      }
      if (table.mode() != TableMode.UPSERT) {
        facts.put(name(table.source()), fact);
      }
    }
    return facts;
  }

  /**
   * The change buffer's settings, with the log ids of history positions. A topic keeps its id
   * whenever it is read; a database's log gets a new one with each load.
   */
  public static ChangeBufferFactory bufferPlan(CheckedPipeline checked, int batchRows) {
    Map<String, String> identity = checked.submission().sourceIdentity();
    Map<String, String> topicIds = new TreeMap<>();
    ChangeSource source = checked.source();
    source
        .topicIdentities(identity)
        .forEach((topic, id) -> topicIds.put(topic, HistoryPosition.logId(topic + " " + id)));
    Map<TableName, ChangeBufferFactory.Table> tables = new TreeMap<>();
    for (TableBinding table : checked.tables()) {
      String load = identity.get(name(table.source()));
      if (load != null) {
        Map<String, String> logIds =
            source.loadsInChunks() ? Map.of(Lsn.LOG, HistoryPosition.logId(load)) : topicIds;
        tables.put(table.source(), new ChangeBufferFactory.Table(table.mode(), logIds));
      }
    }
    return new ChangeBufferFactory(batchRows, checked.pipeline().maxDeadLetters(), tables);
  }

  private static String name(TableName table) {
    return FACT + table.urlEncoded();
  }
}
