package espelho.state.json;

import static espelho.state.json.JsonFields.number;
import static espelho.state.json.JsonFields.tableName;
import static espelho.state.json.JsonFields.text;
import static espelho.state.json.JsonFields.texts;
import static espelho.state.json.JsonFields.textsByName;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import espelho.commit.store.CommitPosition;
import espelho.commit.store.CommitProgress;
import espelho.commit.store.Marker;
import espelho.commit.store.MarkerTableEntry;
import espelho.commit.store.ReplicaState;
import espelho.commit.store.RestorePointLocations;
import espelho.commit.store.TargetWalPosition;
import espelho.model.TableName;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** The marker's JSON form. Field names are literals, so that renaming a record changes no file. */
public final class MarkerJson {

  private static final int VERSION = 5;

  private static final JsonNodeFactory JSON = JsonNodeFactory.instance;

  private MarkerJson() {}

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
        .put("owner", replica.restorePoints().owner())
        .put("id", replica.restorePoints().jobId())
        .put("stop_savepoint", replica.restorePoints().stopSavepoint())
        .put("restored_from", replica.restorePoints().restoredFrom());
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
    replica
        .stats()
        .missingIndexes()
        .forEach(
            (table, names) -> {
              ObjectNode entry = json.withArrayProperty("missing_indexes").addObject();
              JsonFields.putTableName(entry, "target", table);
              names.forEach(entry.putArray("names")::add);
            });
    return putTables(replica.sourceIdentity(), replica.tables(), json);
  }

  static ObjectNode putProgress(CommitProgress progress, ObjectNode json) {
    json.set("applied", commitPosition(progress.applied()));
    return json.set(
        "attempted", commitPosition(progress.attempted()).put("loaded", progress.attemptLoaded()));
  }

  static ObjectNode putTables(
      Map<String, String> sourceIdentity,
      Map<TableName, MarkerTableEntry> tables,
      ObjectNode json) {
    new TreeMap<>(sourceIdentity).forEach(json.putObject("source")::put);
    ArrayNode all = json.putArray("tables");
    SharedPositionsJson.Writer shared = new SharedPositionsJson.Writer(json);
    tables.forEach((source, table) -> all.add(TableEntryJson.toJson(source, table, shared)));
    return json;
  }

  private static ObjectNode commitPosition(CommitPosition commit) {
    return JSON.objectNode()
        .put("commit", commit.commitId())
        .set("positions", PositionsJson.toJson(commit.positions()));
  }

  /** Also reads the markers of every earlier release. */
  public static Marker fromJson(JsonNode json) {
    JsonFields.checkVersion(json, "The marker in state_dir", VERSION);
    return new Marker(
        text(json, "owner"),
        number(json, "epoch"),
        texts(json.required("retired_suffixes")),
        json.has("replica") ? replica(json.required("replica")) : null);
  }

  private static ReplicaState replica(JsonNode json) {
    JsonNode job = json.required("job");
    JsonNode server = json.required("server");
    return new ReplicaState(
        text(json, "suffix"),
        json.required("generation").asInt(),
        text(json, "lineage"),
        new RestorePointLocations(
            text(job, "owner"),
            text(job, "id"),
            job.path("stop_savepoint").textValue(),
            job.path("restored_from").textValue()),
        sourceIdentity(json),
        progress(json),
        new TargetWalPosition(
            text(server, "system_id"),
            text(server, "database"),
            server.required("timeline").asInt(),
            number(server, "wal_position"),
            number(server, "replayed_to")),
        tables(json),
        new ReplicaState.CommitStats(
            number(json, "committed_at_ms"),
            number(json, "lag_ms"),
            json.required("source_stalled").asBoolean(),
            json.path("open_dead_letters").asLong(),
            missingIndexes(json)),
        json.path("revision").asLong(ReplicaState.UNRECORDED));
  }

  private static Map<TableName, List<String>> missingIndexes(JsonNode json) {
    Map<TableName, List<String>> missing = new TreeMap<>();
    for (JsonNode entry : json.path("missing_indexes")) {
      missing.put(tableName(entry, "target"), texts(entry.required("names")));
    }
    return missing;
  }

  static CommitProgress progress(JsonNode json) {
    JsonNode attempted = json.required("attempted");
    return new CommitProgress(
        commitPosition(json.required("applied")),
        commitPosition(attempted),
        attempted.required("loaded").asBoolean());
  }

  static Map<String, String> sourceIdentity(JsonNode json) {
    return textsByName(json.required("source"));
  }

  static Map<TableName, MarkerTableEntry> tables(JsonNode json) {
    Map<TableName, MarkerTableEntry> tables = new TreeMap<>();
    SharedPositionsJson.Reader shared = new SharedPositionsJson.Reader(json);
    for (JsonNode table : json.required("tables")) {
      tables.put(tableName(table, "source"), TableEntryJson.fromJson(table, shared));
    }
    return tables;
  }

  private static CommitPosition commitPosition(JsonNode json) {
    return new CommitPosition(
        text(json, "commit"), PositionsJson.fromJson(json.required("positions")));
  }
}
