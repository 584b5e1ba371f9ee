package espelho.lab.flink;

import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublisher;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import org.awaitility.core.ConditionFactory;

/** A client for a cluster's REST API. A failed request throws {@link UncheckedIOException}. */
public record FlinkRestClient(URI address) {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final Duration TIMEOUT = Duration.ofSeconds(60);
  private static final Set<String> ENDED = Set.of("FINISHED", "CANCELED", "FAILED");
  private static final HttpClient HTTP =
      HttpClient.newBuilder()
          .version(HttpClient.Version.HTTP_1_1)
          .proxy(HttpClient.Builder.NO_PROXY)
          .build();

  public static FlinkRestClient at(int port) {
    return new FlinkRestClient(URI.create("http://" + FlinkCluster.HOST + ":" + port));
  }

  public String text(String path) {
    return send("GET", path, "");
  }

  public JsonNode get(String path) {
    return parse(text(path));
  }

  /** The ids of all jobs that the cluster knows, newest first. */
  public List<String> jobs() {
    List<JsonNode> jobs = new ArrayList<>();
    get("/jobs/overview").path("jobs").forEach(jobs::add);
    jobs.sort(Comparator.comparingLong(job -> -job.path("start-time").asLong()));
    return jobs.stream().map(job -> job.path("jid").asText()).toList();
  }

  public String state(String job) {
    return get("/jobs/" + job + "/status").path("status").asText();
  }

  public boolean hasEnded(String job) {
    return ENDED.contains(state(job));
  }

  /** The traces of the job's failures, the newest first. */
  public List<String> failures(String job) {
    List<String> traces = new ArrayList<>();
    get("/jobs/" + job + "/exceptions")
        .at("/exceptionHistory/entries")
        .forEach(entry -> traces.add(entry.path("stacktrace").asText()));
    return traces;
  }

  public long completedCheckpoints(String job) {
    return get("/jobs/" + job + "/checkpoints").at("/counts/completed").asLong();
  }

  /** Waits until every task runs, and fails at once if the job has ended. */
  public void awaitRunning(String job) {
    polling()
        .until(
            () -> {
              JsonNode details = get("/jobs/" + job);
              if (ENDED.contains(details.path("state").asText())) {
                throw new IllegalStateException("The job has ended: " + failures(job));
              }
              List<String> vertices = details.path("vertices").findValuesAsText("status");
              return !vertices.isEmpty() && vertices.stream().allMatch("RUNNING"::equals);
            });
  }

  /** Returns the state that the job ended in. */
  public String awaitEnd(String job) {
    return polling().until(() -> state(job), ENDED::contains);
  }

  public void cancel(String job) {
    send("PATCH", "/jobs/" + job + "?mode=cancel", "");
    awaitEnd(job);
  }

  /** Takes a checkpoint now, whatever the job's interval. */
  public void checkpoint(String job) {
    awaitOperation(job, "checkpoints", send("POST", "/jobs/" + job + "/checkpoints", "{}"));
  }

  /** Takes a savepoint, and returns its path. */
  public String savepoint(String job) {
    return awaitSavepoint(job, send("POST", "/jobs/" + job + "/savepoints", "{}"));
  }

  /** Stops with a savepoint, and returns its path. */
  public String stop(String job) {
    String savepoint = awaitSavepoint(job, send("POST", "/jobs/" + job + "/stop", "{}"));
    awaitEnd(job);
    return savepoint;
  }

  /** Uploads a jar, as the web UI's Submit page does, and returns its id. */
  public String upload(Path jar) throws IOException {
    String boundary = UUID.randomUUID().toString();
    String head =
        "--%s\r\nContent-Disposition: form-data; name=\"jarfile\"; filename=\"%s\"\r\n\r\n"
            .formatted(boundary, jar.getFileName());
    BodyPublisher form =
        BodyPublishers.concat(
            BodyPublishers.ofString(head),
            BodyPublishers.ofFile(jar),
            BodyPublishers.ofString("\r\n--" + boundary + "--\r\n"));
    String reply =
        send(
            request("/jars/upload", TIMEOUT)
                .header("Content-Type", "multipart/form-data; boundary=" + boundary)
                .POST(form));
    return Path.of(parse(reply).path("filename").asText()).getFileName().toString();
  }

  /** Presses Show Plan ({@code plan}) or Submit ({@code run}) for an uploaded jar. */
  public JsonNode callJar(String jar, String action, String... arguments) {
    String body = JSON.valueToTree(Map.of("programArgsList", arguments)).toString();
    return parse(
        send(request("/jars/" + jar + "/" + action, TIMEOUT).POST(BodyPublishers.ofString(body))));
  }

  static ConditionFactory polling() {
    return await()
        .atMost(TIMEOUT)
        .pollInterval(Duration.ofMillis(100))
        .pollInSameThread()
        .dontCatchUncaughtExceptions()
        .ignoreException(UncheckedIOException.class);
  }

  private String awaitSavepoint(String job, String accepted) {
    return awaitOperation(job, "savepoints", accepted).path("location").asText();
  }

  private JsonNode awaitOperation(String job, String kind, String accepted) {
    String path = "/jobs/" + job + "/" + kind + "/" + parse(accepted).path("request-id").asText();
    JsonNode result =
        polling().until(() -> get(path), reply -> reply.hasNonNull("operation")).get("operation");
    if (result.has("failure-cause") || result.has("failureCause")) {
      throw new IllegalStateException(result.findPath("stack-trace").asText());
    }
    return result;
  }

  private String send(String method, String path, String body) {
    return send(
        request(path, Duration.ofSeconds(15)).method(method, BodyPublishers.ofString(body)));
  }

  private HttpRequest.Builder request(String path, Duration timeout) {
    return HttpRequest.newBuilder(address.resolve(path)).timeout(timeout);
  }

  private static String send(HttpRequest.Builder builder) {
    HttpRequest request = builder.build();
    String path = request.uri().getPath();
    try {
      HttpResponse<String> reply = HTTP.send(request, HttpResponse.BodyHandlers.ofString());
      if (reply.statusCode() >= 300) {
        throw new IOException(path + " answered " + reply.statusCode() + ": " + reply.body());
      }
      return reply.body();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IllegalStateException(e);
    }
  }

  private static JsonNode parse(String json) {
    try {
      return JSON.readTree(json);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
