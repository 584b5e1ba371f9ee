package espelho.state.json;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import espelho.commit.store.CommitPosition;
import espelho.commit.store.CommitProgress;
import espelho.commit.store.LoadSettings;
import espelho.commit.store.Marker;
import espelho.commit.store.ReplicaState;
import espelho.commit.store.TableBaseline;
import espelho.commit.store.TableIdentity;
import espelho.commit.store.TableProgress;
import espelho.model.Batch;
import espelho.model.ColumnNameRules;
import espelho.model.KafkaOffset;
import espelho.model.LogPosition;
import espelho.model.LogPositions;
import espelho.model.Lsn;
import espelho.model.TableName;
import espelho.state.ModelCodec;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.HexFormat;
import java.util.Map;
import java.util.TreeMap;
import java.util.TreeSet;

/** Writes a marker as JSON. Field names are literals, so that renaming a record changes no file. */
public final class MarkerWriter {

  static final int VERSION = 2;

  private static final JsonNodeFactory JSON = JsonNodeFactory.instance;

  private MarkerWriter() {}

  public static ObjectNode toJson(Marker marker) {
    ObjectNode json =
        JsonFields.newDocument(VERSION).put("owner", marker.owner()).put("epoch", marker.epoch());
    marker.retiredSuffixes().forEach(json.putArray("retired_suffixes")::add);
    ReplicaState replica = marker.replica();
    return replica == null ? json : json.set("replica", replica(replica));
  }

  private static ObjectNode replica(ReplicaState replica) {
    ObjectNode json =
        JSON.objectNode()
            .put("suffix", replica.suffix())
            .put("generation", replica.generation())
            .put("lineage", replica.lineage())
            .put("revision", replica.revision());
    json.putObject("job")
        .put("owner", replica.snapshots().owner())
        .put("id", replica.snapshots().jobId())
        .put("stop_savepoint", replica.snapshots().stopSavepoint())
        .put("restored_from", replica.snapshots().restoredFrom());
    putProgress(replica.progress(), json);
    json.putObject("server")
        .put("system_id", replica.server().systemId())
        .put("database", replica.server().database())
        .put("timeline", replica.server().timeline())
        .put("wal_position", replica.server().walPosition())
        .put("replayed_to", replica.server().replayedTo());
    json.put("committed_at_ms", replica.stats().committedAtMillis())
        .put("lag_ms", replica.stats().lagMillis())
        .put("source_stalled", replica.stats().sourceStalled())
        .put("open_dead_letters", replica.stats().openDeadLetters());
    return putTables(replica.sourceIdentity(), replica.tables(), json);
  }

  static ObjectNode putProgress(CommitProgress progress, ObjectNode json) {
    json.set("applied", commitPosition(progress.applied()));
    return json.set(
        "attempted", commitPosition(progress.attempted()).put("loaded", progress.attemptLoaded()));
  }

  static ObjectNode putTables(
      Map<String, String> sourceIdentity, Map<TableName, TableProgress> tables, ObjectNode json) {
    new TreeMap<>(sourceIdentity).forEach(json.putObject("source")::put);
    ArrayNode all = json.putArray("tables");
    tables.forEach((source, table) -> all.add(table(source, table)));
    return json;
  }

  private static ObjectNode table(TableName source, TableProgress table) {
    ObjectNode json = JSON.objectNode();
    JsonFields.putTableName(json, "source", source);
    JsonFields.putTableName(json, "target", table.target());
    TableProgress.CarriedPositions carried = table.carried();
    if (carried != null) {
      json.set("carried_applied", positions(carried.applied()));
      json.set("carried_attempted", positions(carried.attempted()));
    }
    json.put("load_suffix", table.loadSuffix())
        .put("stage", table.stage().name())
        .put("phase", table.load().phase().name());
    LogPositions streamsAt = table.load().streamsAt();
    if (streamsAt != null) {
      json.set("streams_at", positions(streamsAt));
    }
    TableBaseline baseline = table.baseline();
    if (baseline != null) {
      json.set("baseline", baseline(baseline));
    }
    table
        .blocked()
        .forEach(
            rows ->
                json.withArrayProperty("blocked")
                    .addObject()
                    .put("since_ms", rows.sinceMillis())
                    .put("batch", bytes(rows.batch())));
    return json.put("estimated_rows", table.load().estimatedRows())
        .put("backfilling", table.load().backfilling())
        .put("loaded", table.written().loaded())
        .put("already_there", table.written().ignored())
        .put("upserted", table.written().upserted())
        .put("deleted", table.written().deleted())
        .put("repeated", table.skipped().ignoredRows())
        .put("dropped_fields", table.skipped().droppedFields())
        .put("removed_nuls", table.skipped().removedNuls());
  }

  /** Empty and false fields are omitted, since every baseline is written twice per commit. */
  private static ObjectNode baseline(TableBaseline baseline) {
    LoadSettings settings = baseline.settings();
    ObjectNode json =
        JSON.objectNode().put("id", baseline.id()).put("zone", settings.zone().getId());
    TableIdentity identity = baseline.identity();
    if (identity != null) {
      json.put("database_oid", identity.database()).put("oid", identity.oid());
      new TreeSet<>(identity.files()).forEach(json.putArray("files")::add);
    }
    settings.keyFields().forEach(json.putArray("key_fields")::add);
    settings.keyColumns().forEach(json.putArray("key_columns")::add);
    ColumnNameRules rules = settings.rules();
    rules.excluded().forEach(field -> json.withArrayProperty("excluded").add(field));
    rules
        .renames()
        .forEach((field, column) -> json.withObjectProperty("renames").put(field, column));
    baseline
        .incompleteColumns()
        .forEach(column -> json.withArrayProperty("incomplete_columns").add(column));
    if (rules.snakeCase()) {
      json.put("snake_case", true);
    }
    return baseline.rewritten() ? json.put("rewritten", true) : json;
  }

  private static byte[] bytes(Batch batch) {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try {
      ModelCodec.writeBatch(batch, new DataOutputStream(bytes));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return bytes.toByteArray();
  }

  private static ObjectNode commitPosition(CommitPosition commit) {
    return JSON.objectNode()
        .put("commit", commit.commitId())
        .set("positions", positions(commit.positions()));
  }

  private static ArrayNode positions(LogPositions positions) {
    ArrayNode json = JSON.arrayNode();
    for (LogPosition position : positions.all()) {
      if (position instanceof KafkaOffset offset) {
        json.addObject()
            .put("topic", offset.topic())
            .put("partition", offset.partition())
            .put("offset", offset.offset());
      } else {
        json.addObject().put("lsn", HexFormat.of().formatHex(((Lsn) position).bytes()));
      }
    }
    return json;
  }
}
