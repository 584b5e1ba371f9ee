package espelho.job;

import espelho.buffer.BufferPlan;
import espelho.commit.store.ReplicaState;
import espelho.commit.store.TableProgress;
import espelho.config.PipelineSettings;
import espelho.config.TableMapping;
import espelho.model.Findings;
import espelho.model.HistoryPosition;
import espelho.model.Lsn;
import espelho.model.TableBinding;
import espelho.model.TableMode;
import espelho.model.TableName;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * What the marker keeps of the tables that are not plain replicas: each one's mode, and a random id
 * of its load. They are stored among the facts of the source's identity, so their spelling is
 * fixed.
 */
public final class StoredTableModes {
  private static final String FACT = "mode of ";

  private StoredTableModes() {}

  static boolean isFact(String name) {
    return name.startsWith(FACT);
  }

  /**
   * The facts to store. Rows written in one mode would be wrong in another, so a change needs a
   * load.
   */
  static Map<String, String> facts(
      PipelineSettings pipeline, @Nullable ReplicaState replica, Findings findings) {
    Map<String, String> facts = new TreeMap<>();
    for (TableMapping table : pipeline.tables()) {
      String fact = table.mode() + " " + UUID.randomUUID();
      TableProgress known = replica == null ? null : replica.tables().get(table.source());
      if (replica != null && known != null && known.loadSuffix().equals(table.load().suffix())) {
        fact =
            replica
                .sourceIdentity()
                .getOrDefault(name(table.source()), TableMode.UPSERT.toString());
        String was = fact.replaceFirst(" .*", "");
        if (!was.equals(table.mode().toString())) {
          findings.problem(
              "Table "
                  + table.source()
                  + " was loaded in mode "
                  + was
                  + ", and now has mode "
                  + table.mode()
                  + ".",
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
   * A topic is the same log whenever it is read. A database's log counts as a new one with each
   * snapshot.
   */
  public static BufferPlan bufferPlan(CheckedPipeline checked, int batchRows) {
    Map<String, String> identity = checked.submission().sourceIdentity();
    Map<String, String> topicIds = new TreeMap<>();
    checked
        .input()
        .topicIdentities(identity)
        .forEach((topic, id) -> topicIds.put(topic, HistoryPosition.logId(topic + " " + id)));
    Map<TableName, BufferPlan.Table> tables = new TreeMap<>();
    for (TableBinding table : checked.tables()) {
      String load = identity.get(name(table.source()));
      if (load != null) {
        tables.put(
            table.source(),
            new BufferPlan.Table(
                table.mode(),
                checked.input().loadsInChunks()
                    ? Map.of(Lsn.LOG, HistoryPosition.logId(load))
                    : topicIds));
      }
    }
    return new BufferPlan(batchRows, checked.pipeline().maxDeadLetters(), tables);
  }

  /** Names may hold dots and slashes. */
  private static String name(TableName table) {
    return FACT
        + URLEncoder.encode(table.schema(), StandardCharsets.UTF_8)
        + "/"
        + URLEncoder.encode(table.name(), StandardCharsets.UTF_8);
  }
}
