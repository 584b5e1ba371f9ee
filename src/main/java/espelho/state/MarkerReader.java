package espelho.state;

import com.fasterxml.jackson.databind.JsonNode;
import espelho.commit.BlockedRows;
import espelho.commit.Frontier;
import espelho.commit.JobTrail;
import espelho.commit.LoadState;
import espelho.commit.Mark;
import espelho.commit.Marker;
import espelho.commit.Phase;
import espelho.commit.Replica;
import espelho.commit.ServerPosition;
import espelho.commit.TableBaseline;
import espelho.commit.TableIdentity;
import espelho.commit.TableRecord;
import espelho.commit.TableSettings;
import espelho.commit.Target;
import espelho.fold.Tally;
import espelho.model.ColumnRules;
import espelho.model.KafkaOffset;
import espelho.model.LogPosition;
import espelho.model.Lsn;
import espelho.model.Positions;
import espelho.model.TableName;
import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.time.ZoneId;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** Reads what {@link MarkerWriter} writes, and what every earlier release wrote. */
final class MarkerReader {

  private MarkerReader() {}

  static Marker fromJson(JsonNode json) {
    ImmutableSerializer.checkVersion(
        "The marker in state_dir", json.required("version").asInt(), MarkerWriter.VERSION);
    return new Marker(
        text(json, "owner"),
        number(json, "epoch"),
        json.required("retired_suffixes").valueStream().map(JsonNode::asText).toList(),
        json.has("replica") ? replica(json.required("replica")) : null);
  }

  private static Replica replica(JsonNode json) {
    JsonNode job = json.required("job");

    JsonNode server = json.required("server");
    return new Replica(
        text(json, "suffix"),
        json.required("generation").asInt(),
        text(json, "lineage"),
        new JobTrail(
            text(job, "owner"),
            text(job, "id"),
            job.path("stop_savepoint").textValue(),
            job.path("restored_from").textValue()),
        sourceIdentity(json),
        frontier(json),
        new ServerPosition(
            text(server, "system_id"),
            text(server, "database"),
            server.required("timeline").asInt(),
            number(server, "wal_position"),
            number(server, "replayed_to")),
        tables(json),
        new Replica.Pace(
            number(json, "committed_at_ms"),
            number(json, "lag_ms"),
            json.required("source_stalled").asBoolean(),
            json.path("open_dead_letters").asLong()),
        json.path("revision").asLong(Replica.UNRECORDED));
  }

  static Frontier frontier(JsonNode json) {
    JsonNode attempted = json.required("attempted");
    return new Frontier(
        mark(json.required("applied")), mark(attempted), attempted.required("loaded").asBoolean());
  }

  static Map<String, String> sourceIdentity(JsonNode json) {
    return textsByName(json.required("source"));
  }

  static Map<TableName, TableRecord> tables(JsonNode json) {
    Map<TableName, TableRecord> tables = new TreeMap<>();
    json.required("tables")
        .forEach(table -> tables.put(name(table.required("source")), table(table)));
    return tables;
  }

  private static TableRecord table(JsonNode json) {
    Positions streamsAt = json.has("streams_at") ? positions(json.required("streams_at")) : null;
    return new TableRecord(
        name(json.required("target")),
        text(json, "load_suffix"),
        TableRecord.Stage.valueOf(text(json, "stage")),
        json.has("carried_applied")
            ? new TableRecord.Carried(
                positions(json.required("carried_applied")),
                positions(json.required("carried_attempted")))
            : null,
        new LoadState(
            Phase.valueOf(text(json, "phase")),
            streamsAt,
            number(json, "estimated_rows"),
            json.required("backfilling").asBoolean()),
        new Target.Written(
            number(json, "loaded"),
            number(json, "already_there"),
            number(json, "upserted"),
            number(json, "deleted")),
        new Tally(
            number(json, "repeated"), number(json, "dropped_fields"), number(json, "removed_nuls")),
        json.has("baseline") ? baseline(json.required("baseline")) : null,
        json.path("blocked").valueStream().map(MarkerReader::blocked).toList());
  }

  private static TableBaseline baseline(JsonNode json) {
    return new TableBaseline(
        text(json, "id"),
        json.has("oid")
            ? new TableIdentity(number(json, "database_oid"), number(json, "oid"), files(json))
            : null,
        new TableSettings(
            texts(json.required("key_fields")),
            texts(json.required("key_columns")),
            ZoneId.of(text(json, "zone")),
            new ColumnRules(
                json.path("snake_case").asBoolean(),
                textsByName(json.path("renames")),
                texts(json.path("excluded")))),
        json.path("rewritten").asBoolean(),
        Set.copyOf(texts(json.path("incomplete_columns"))));
  }

  static Set<Long> files(JsonNode json) {
    return json.required("files").valueStream().map(JsonNode::asLong).collect(Collectors.toSet());
  }

  private static BlockedRows blocked(JsonNode json) {
    try {
      return new BlockedRows(
          ModelCodec.readBatch(
              new DataInputStream(new ByteArrayInputStream(json.required("batch").binaryValue()))),
          number(json, "since_ms"));
    } catch (IOException e) {
      // The cause could quote the rows.
      throw new IllegalArgumentException("The blocked rows cannot be read.");
    }
  }

  static List<String> texts(JsonNode array) {
    return array.valueStream().map(JsonNode::asText).toList();
  }

  private static Map<String, String> textsByName(JsonNode object) {
    Map<String, String> texts = new LinkedHashMap<>();
    object.forEachEntry((name, value) -> texts.put(name, value.asText()));
    return texts;
  }

  private static Mark mark(JsonNode json) {
    return new Mark(text(json, "commit"), positions(json.required("positions")));
  }

  private static Positions positions(JsonNode json) {
    return Positions.of(json.valueStream().map(MarkerReader::position).toList());
  }

  private static LogPosition position(JsonNode json) {
    return json.has("lsn")
        ? Lsn.of(HexFormat.of().parseHex(text(json, "lsn")))
        : new KafkaOffset(
            text(json, "topic"), json.required("partition").asInt(), number(json, "offset"));
  }

  static TableName name(JsonNode json) {
    return new TableName(json.required(0).asText(), json.required(1).asText());
  }

  private static String text(JsonNode json, String field) {
    return json.required(field).asText();
  }

  private static long number(JsonNode json, String field) {
    return json.required(field).asLong();
  }
}
