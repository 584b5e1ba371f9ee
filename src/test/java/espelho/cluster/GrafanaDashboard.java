package espelho.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import espelho.lab.ProjectPaths;
import java.io.IOException;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;

/** The queries of {@code flink-conf/dashboard.json}, filled in as Grafana would fill them. */
record GrafanaDashboard(JsonNode json) {
  private static final Pattern LABEL_VALUES = Pattern.compile("label_values\\((.+), (\\w+)\\)");

  private static final Pattern QUERY_RESULT = Pattern.compile("query_result\\((.+)\\)");

  static GrafanaDashboard read() throws IOException {
    return new GrafanaDashboard(
        new ObjectMapper()
            .readTree(ProjectPaths.ROOT.resolve("flink-conf/dashboard.json").toFile()));
  }

  List<String> expressions() {
    return json.findValuesAsText("expr");
  }

  /** The expression of a panel's query, counted from 0. */
  String expression(String title, int query) {
    return elements(json.path("panels"))
        .filter(panel -> panel.path("title").asText().equals(title) && panel.has("targets"))
        .map(panel -> panel.path("targets").path(query).path("expr").asText())
        .findFirst()
        .orElseThrow();
  }

  /** Every metric with its labels. One beside an {@code or} can be wrong in a query with data. */
  List<String> selectors() {
    return expressions().stream()
        .flatMap(expression -> Pattern.compile("\\w+\\{[^}]*}").matcher(expression).results())
        .map(MatchResult::group)
        .distinct()
        .toList();
  }

  /** What a variable's menu offers once this pipeline is chosen. */
  List<String> choices(String name, String pipeline, PrometheusServer prometheus) {
    JsonNode variable = variable(name);
    String slashed = variable.path("regex").asText("/(.+)/");
    Pattern extraction = Pattern.compile(slashed.substring(1, slashed.length() - 1));
    return answer(fill(variable.path("query").asText(), pipeline), prometheus).stream()
        .flatMap(value -> extraction.matcher(value).results())
        .map(found -> found.group(1))
        .toList();
  }

  private static List<String> answer(String query, PrometheusServer prometheus) {
    Matcher labels = LABEL_VALUES.matcher(query);
    if (labels.matches()) {
      return prometheus.labelValues(labels.group(1), labels.group(2));
    }
    Matcher result = QUERY_RESULT.matcher(query);
    assertThat(result.matches()).as("%s is one of Grafana's functions", query).isTrue();
    return prometheus.series(result.group(1));
  }

  /** With all tables chosen, and ranges of a few scrapes. */
  String fill(String expression, String pipeline) {
    return expression
        .replace("$pipeline", pipeline)
        .replace("$table", variable("table").path("allValue").asText())
        .replace("$__rate_interval", "4s")
        .replace("$__range", "1m");
  }

  private JsonNode variable(String name) {
    return elements(json.at("/templating/list"))
        .filter(variable -> variable.path("name").asText().equals(name))
        .findAny()
        .orElseThrow();
  }

  private static Stream<JsonNode> elements(JsonNode array) {
    return StreamSupport.stream(array.spliterator(), false);
  }
}
