package espelho.state.directory;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import espelho.commit.store.LoadedTableBaseline.Verification;
import espelho.model.TableName;
import espelho.state.json.JsonFields;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.apache.flink.core.fs.Path;

/** Stores the clean results of {@code verify}, which must not write a running job's marker. */
final class VerificationFiles {
  private static final int VERSION = 1;

  private final NumberedJsonFiles files;

  /** {@code root} is the pipeline's own folder. */
  VerificationFiles(Path root) {
    files =
        new NumberedJsonFiles(
            new Path(root, "verified"), "The list of verified tables", ". Delete that folder.");
  }

  Map<TableName, Verification> read() {
    return files.read(VerificationFiles::parse).orElse(Map.of());
  }

  void add(Map<TableName, Verification> clean) {
    Map<TableName, Verification> all = new TreeMap<>(read());
    all.putAll(clean);
    ObjectNode json = JsonFields.newDocument(VERSION);
    ArrayNode tables = json.putArray("tables");
    all.forEach(
        (source, verification) -> {
          ObjectNode table = tables.addObject().put("baseline", verification.baselineId());
          JsonFields.putTableName(table, "source", source);
          verification.files().forEach(table.putArray("files")::add);
          verification.fields().forEach(table.putArray("fields")::add);
        });
    files.replace(json);
  }

  private static Map<TableName, Verification> parse(JsonNode json) {
    JsonFields.checkVersion(json, "The list of verified tables", VERSION);
    return json.required("tables")
        .valueStream()
        .collect(
            Collectors.toMap(
                table -> JsonFields.tableName(table, "source"),
                table ->
                    new Verification(
                        JsonFields.text(table, "baseline"),
                        JsonFields.numbers(table.required("files")),
                        Set.copyOf(JsonFields.texts(table.required("fields"))))));
  }
}
