package espelho.cluster;

import static espelho.cluster.ClusterPipeline.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** What an operator reads in Flink's web UI, through the REST API that it calls, and in the log. */
class OperatorViewIT extends SessionClusterFixture {

  @Test
  void theSummaryComesFirstAndThenEachTableByName() {
    ClusterPipeline scene = scene(ItemSource.Kind.KAFKA);
    List<String> others = IntStream.range(1, 200).mapToObj("t%03d"::formatted).toList();
    scene
        .target()
        .execute(
            String.join(
                ";",
                others.stream().map("create table %s (id int primary key)"::formatted).toList()));
    others.forEach(table -> scene.pipeline().table("sales." + table, "id", table));
    String job = SharedSessionCluster.start(scene);
    scene.assertFollows();

    eventually(
        () ->
            assertThat(status(job).get("dbo.item"))
                .matches("streaming; \\d+ loaded, \\d upserted, \\d deleted; lag \\d+\\.\\d s"));
    Map<String, String> status = status(job);
    List<String> rows = new ArrayList<>(status.keySet());
    rows.remove("Warnings at start-up");
    assertThat(rows.remove(rows.size() - 1)).as("the blank rows").isEmpty();
    assertThat(rows)
        .startsWith("Warnings", "Pipeline", "Loads", "Last commit", "As of", "dbo.item")
        .endsWith(others.stream().map(table -> "sales." + table).toArray(String[]::new));
    assertThat(status.get("Warnings")).isEqualTo("none");
    assertThat(status.get("Last commit")).matches("20\\d\\d-.*Z, .* ago");
  }

  @Test
  void theJobNamesItsEndsAndWarnsOfDriftRetriesAndItsOwnEnd() throws SQLException {
    ClusterPipeline scene = scene(ItemSource.Kind.SQL_SERVER);
    String job = SharedSessionCluster.start(scene);
    scene.assertFollows();
    String source = "SQL Server database shop on 127.0.0.1";
    String target = "database " + scene.target().name() + " on 127.0.0.1";
    assertThat(rest.text("/jobs/" + job + "/plan")).contains(source, target);
    assertThat(rest.text("/jobs/" + job + "/config")).contains(source, target);

    allowConnections(scene, false);
    scene.source().change();
    eventually(() -> assertThat(status(job).get("Warnings")).startsWith("RETRYING: "));
    allowConnections(scene, true);
    eventually(() -> assertThat(status(job).get("Warnings")).doesNotContain("RETRYING"));

    ((SqlServerItemSource) scene.source()).execute("alter table dbo.item add price int");
    eventually(() -> assertThat(status(job).get("Warnings")).contains("price", "was added"));

    rest.cancel(job);
    eventually(() -> assertThat(status(job).get("dbo.item")).endsWith("lag unknown"));
    assertThat(status(job).get("Warnings")).contains("STOPPED");
  }

  @Test
  void theLogTellsWhatHappenedWithoutARowsValues() {
    ClusterPipeline scene = scene(ItemSource.Kind.SQL_SERVER);
    String first = SharedSessionCluster.start(scene);
    scene.assertFollows();
    String savepoint = rest.stop(first);
    SharedSessionCluster.start(scene);
    scene.assertFollows();

    String pipeline = "Pipeline " + scene.name();
    eventually(
        () ->
            assertThat(cluster.taskManagers().get(0).log())
                .containsSubsequence(
                    pipeline + " starts without restored state",
                    pipeline + " has taken over its target: epoch 1",
                    pipeline + ": dbo.item: streaming",
                    pipeline + " has restored checkpoint",
                    savepoint,
                    pipeline + " has taken over its target: epoch 2",
                    pipeline + ": the restored state has read up to LSN",
                    pipeline + ": 1 of 1 table streaming"));
    assertThat(cluster.taskManagers().get(0).log())
        .doesNotContain(ItemSource.LOADED_NOTE, ItemSource.CHANGED_NOTE);
  }

  /** The committer's Accumulators tab, in its order. */
  private Map<String, String> status(String job) {
    JsonNode vertices = rest.get("/jobs/" + job).path("vertices");
    String committer = vertices.get(vertices.size() - 1).path("id").asText();
    Map<String, String> rows = new LinkedHashMap<>();
    rest.get("/jobs/" + job + "/vertices/" + committer + "/accumulators")
        .path("user-accumulators")
        .forEach(row -> rows.put(row.path("name").asText().strip(), row.path("value").asText()));
    return rows;
  }

  private static void allowConnections(ClusterPipeline scene, boolean allowed) throws SQLException {
    String database = scene.target().name();
    try (Connection admin = scene.target().server().connectAsSuperuser("postgres");
        Statement statement = admin.createStatement()) {
      statement.execute("alter database " + database + " connection limit " + (allowed ? -1 : 0));
      if (!allowed) {
        statement.execute(
            "select pg_terminate_backend(pid) from pg_stat_activity where datname = '"
                + database
                + "'");
      }
    }
  }
}
