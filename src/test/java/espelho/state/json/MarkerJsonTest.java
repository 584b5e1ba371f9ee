package espelho.state.json;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import espelho.commit.store.CommitRecord;
import espelho.commit.store.Marker;
import espelho.commit.store.MarkerTableEntry;
import espelho.commit.store.ReplicaState;
import espelho.model.TableName;
import espelho.state.SampleState;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class MarkerJsonTest {
  private final Marker marker = SampleState.marker(1, "owner");
  private final ReplicaState replica = marker.replica();
  private final ObjectNode json = MarkerJson.toJson(marker);

  @Test
  void moreTablesAtTheSamePositionsStoreNoMoreOffsets() {
    MarkerTableEntry entry = replica.tables().values().iterator().next();
    Map<TableName, MarkerTableEntry> tables = new TreeMap<>();
    for (int number = 0; number < 100; number++) {
      tables.put(new TableName("dbo", "t" + number), entry);
    }
    Marker many = marker.withReplica(replica.withGeneration(4, replica.progress(), tables));

    ObjectNode stored = MarkerJson.toJson(many);

    assertThat(stored.findValues("offset")).isNotEmpty().isEqualTo(json.findValues("offset"));
    assertThat(MarkerJson.fromJson(stored)).isEqualTo(many);
  }

  /** A reader of version 4 would take the table for done. */
  @Test
  void missingIndexesComeWithAVersionThatEarlierReadersRefuse() {
    Map<TableName, List<String>> missing =
        Map.of(new TableName("public", "item"), List.of("a", "b"));
    Marker indexing = marker.withReplica(replica.with(replica.stats().withMissingIndexes(missing)));

    assertThat(MarkerJson.fromJson(MarkerJson.toJson(indexing))).isEqualTo(indexing);
    assertThat(json.get("version").intValue()).isGreaterThan(4);
    assertThat(MarkerJson.fromJson(json.put("version", 4))).isEqualTo(marker);
  }

  /** A reader of version 3 would take an index for an empty set. */
  @Test
  void sharedPositionsComeWithAVersionThatEarlierReadersRefuse() {
    assertThat(json.get("version").intValue()).isGreaterThan(3);
  }

  @ParameterizedTest
  @ValueSource(ints = {2, 3})
  void aMarkerOrRecordWithThePositionsInEachEntryStillOpens(int version) {
    ObjectNode body = json.put("version", version).withObjectProperty("replica");
    JsonNode sets = body.remove("position_sets");
    for (String field : List.of("carried_applied", "carried_attempted", "streams_at")) {
      table().set(field, sets.get(table().get(field).intValue()));
    }

    Optional<CommitRecord> record =
        CommitRecordJson.read(
            "erp", "v2", "lineage", "dir", 1, 1, body.toString(), body.toString());

    assertThat(MarkerJson.fromJson(json)).isEqualTo(marker);
    assertThat(record).map(CommitRecord::tables).contains(replica.tables());
  }

  @ParameterizedTest
  @ValueSource(ints = {-1, 2})
  void anEntryThatNamesNoStoredPositionsIsDamage(int index) {
    table().put("carried_applied", index);

    assertThatIllegalArgumentException().isThrownBy(() -> MarkerJson.fromJson(json));
  }

  private ObjectNode table() {
    return json.withObject("/replica/tables/0");
  }
}
