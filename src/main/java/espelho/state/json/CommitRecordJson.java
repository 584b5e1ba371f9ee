package espelho.state.json;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import espelho.commit.store.CommitRecord;
import java.util.Optional;

/** The two JSON columns of a commit record, which use the same fields as the marker. */
public final class CommitRecordJson {
  private static final ObjectMapper JSON = new ObjectMapper();

  private CommitRecordJson() {}

  /** The column that changes with every commit. */
  public static String position(CommitRecord record) {
    return MarkerJson.putProgress(
            record.progress(), JSON.createObjectNode().put("generation", record.generation()))
        .toString();
  }

  /** The column that seldom changes. */
  public static String tables(CommitRecord record) {
    return MarkerJson.putTables(record.sourceIdentity(), record.tables(), JSON.createObjectNode())
        .toString();
  }

  /** Empty if either column is damaged. */
  public static Optional<CommitRecord> read(
      String pipeline,
      String suffix,
      String lineage,
      String stateDir,
      long epoch,
      long revision,
      String position,
      String tables) {
    try {
      JsonNode head = JSON.readTree(position);
      JsonNode body = JSON.readTree(tables);
      return Optional.of(
          new CommitRecord(
              pipeline,
              suffix,
              lineage,
              stateDir,
              epoch,
              revision,
              head.required("generation").asInt(),
              MarkerJson.progress(head),
              MarkerJson.sourceIdentity(body),
              MarkerJson.tables(body)));
    } catch (JsonProcessingException | IllegalArgumentException damaged) {
      return Optional.empty();
    }
  }
}
