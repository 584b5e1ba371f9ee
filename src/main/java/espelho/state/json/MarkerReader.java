package espelho.state.json;

import static espelho.state.json.JsonFields.number;
import static espelho.state.json.JsonFields.numbers;
import static espelho.state.json.JsonFields.tableName;
import static espelho.state.json.JsonFields.text;
import static espelho.state.json.JsonFields.texts;

import com.fasterxml.jackson.databind.JsonNode;
import espelho.commit.store.BlockedRows;
import espelho.commit.store.CommitPosition;
import espelho.commit.store.CommitProgress;
import espelho.commit.store.LoadSettings;
import espelho.commit.store.LoadState;
import espelho.commit.store.Marker;
import espelho.commit.store.ReplicaState;
import espelho.commit.store.ServerPosition;
import espelho.commit.store.SnapshotLocations;
import espelho.commit.store.TableBaseline;
import espelho.commit.store.TableIdentity;
import espelho.commit.store.TablePhase;
import espelho.commit.store.TableProgress;
import espelho.model.ColumnNameRules;
import espelho.model.KafkaOffset;
import espelho.model.LogPosition;
import espelho.model.LogPositions;
import espelho.model.Lsn;
import espelho.model.SkippedCounts;
import espelho.model.TableName;
import espelho.model.WriteCounts;
import espelho.state.ModelCodec;
import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.time.ZoneId;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** Parses a marker written by {@link MarkerWriter}, or by any earlier release. */
public final class MarkerReader {

  private MarkerReader() {}

  public static Marker fromJson(JsonNode json) {
    JsonFields.checkVersion(json, "The marker in state_dir", MarkerWriter.VERSION);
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
        new SnapshotLocations(
            text(job, "owner"),
            text(job, "id"),
            job.path("stop_savepoint").textValue(),
            job.path("restored_from").textValue()),
        sourceIdentity(json),
        progress(json),
        new ServerPosition(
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
            json.path("open_dead_letters").asLong()),
        json.path("revision").asLong(ReplicaState.UNRECORDED));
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

  static Map<TableName, TableProgress> tables(JsonNode json) {
    Map<TableName, TableProgress> tables = new TreeMap<>();
    json.required("tables").forEach(table -> tables.put(tableName(table, "source"), table(table)));
    return tables;
  }

  private static TableProgress table(JsonNode json) {
    LogPositions streamsAt = json.has("streams_at") ? positions(json.required("streams_at")) : null;
    return new TableProgress(
        tableName(json, "target"),
        text(json, "load_suffix"),
        TableProgress.Stage.valueOf(text(json, "stage")),
        json.has("carried_applied")
            ? new TableProgress.CarriedPositions(
                positions(json.required("carried_applied")),
                positions(json.required("carried_attempted")))
            : null,
        new LoadState(
            TablePhase.valueOf(text(json, "phase")),
            streamsAt,
            number(json, "estimated_rows"),
            json.required("backfilling").asBoolean()),
        new WriteCounts(
            number(json, "loaded"),
            number(json, "already_there"),
            number(json, "upserted"),
            number(json, "deleted")),
        new SkippedCounts(
            number(json, "repeated"), number(json, "dropped_fields"), number(json, "removed_nuls")),
        json.has("baseline") ? baseline(json.required("baseline")) : null,
        json.path("blocked").valueStream().map(MarkerReader::blocked).toList());
  }

  private static TableBaseline baseline(JsonNode json) {
    return new TableBaseline(
        text(json, "id"),
        json.has("oid")
            ? new TableIdentity(
                number(json, "database_oid"), number(json, "oid"), numbers(json.required("files")))
            : null,
        new LoadSettings(
            texts(json.required("key_fields")),
            texts(json.required("key_columns")),
            ZoneId.of(text(json, "zone")),
            new ColumnNameRules(
                json.path("snake_case").asBoolean(),
                textsByName(json.path("renames")),
                texts(json.path("excluded")))),
        json.path("rewritten").asBoolean(),
        Set.copyOf(texts(json.path("incomplete_columns"))));
  }

  private static BlockedRows blocked(JsonNode json) {
    try {
      return new BlockedRows(
          ModelCodec.readBatch(
              new DataInputStream(new ByteArrayInputStream(json.required("batch").binaryValue()))),
          number(json, "since_ms"));
    } catch (IOException e) {
      // The cause is dropped, because it could quote row values.
      throw new IllegalArgumentException("The blocked rows cannot be read.");
    }
  }

  private static Map<String, String> textsByName(JsonNode object) {
    Map<String, String> texts = new LinkedHashMap<>();
    object.forEachEntry((name, value) -> texts.put(name, value.asText()));
    return texts;
  }

  private static CommitPosition commitPosition(JsonNode json) {
    return new CommitPosition(text(json, "commit"), positions(json.required("positions")));
  }

  private static LogPositions positions(JsonNode json) {
    return LogPositions.of(json.valueStream().map(MarkerReader::position).toList());
  }

  private static LogPosition position(JsonNode json) {
    return json.has("lsn")
        ? Lsn.of(HexFormat.of().parseHex(text(json, "lsn")))
        : new KafkaOffset(
            text(json, "topic"), json.required("partition").asInt(), number(json, "offset"));
  }
}
