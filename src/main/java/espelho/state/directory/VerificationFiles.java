package espelho.state.directory;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import espelho.commit.store.TableBaseline;
import espelho.model.TableName;
import espelho.state.ImmutableSerializer;
import espelho.state.json.MarkerReader;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.apache.flink.core.fs.Path;

/** The clean results of {@code verify}, which may not write the marker beside a running job. */
final class VerificationFiles {
  private static final int VERSION = 1;

  private final NumberedJsonFiles files;

  VerificationFiles(Path folder) {
    files = new NumberedJsonFiles(folder, "The list of verified tables", ". Delete that folder.");
  }

  Map<TableName, TableBaseline.Verification> read() {
    return files.read(VerificationFiles::parse).orElse(Map.of());
  }

  void add(Map<TableName, TableBaseline.Verification> clean) {
    Map<TableName, TableBaseline.Verification> all = new TreeMap<>(read());
    all.putAll(clean);
    ObjectNode json = JsonNodeFactory.instance.objectNode().put("version", VERSION);
    ArrayNode tables = json.putArray("tables");
    all.forEach(
        (source, verification) -> {
          ObjectNode table = tables.addObject().put("baseline", verification.baselineId());
          table.putArray("source").add(source.schema()).add(source.name());
          verification.files().forEach(table.putArray("files")::add);
          verification.fields().forEach(table.putArray("fields")::add);
        });
    files.replace(json);
  }

  private static Map<TableName, TableBaseline.Verification> parse(JsonNode json) {
    ImmutableSerializer.checkVersion(
        "The list of verified tables", json.required("version").asInt(), VERSION);
    return json.required("tables")
        .valueStream()
        .collect(
            Collectors.toMap(
                table -> MarkerReader.name(table.required("source")),
                table ->
                    new TableBaseline.Verification(
                        table.required("baseline").asText(),
                        MarkerReader.files(table),
                        Set.copyOf(MarkerReader.texts(table.required("fields"))))));
  }
}
