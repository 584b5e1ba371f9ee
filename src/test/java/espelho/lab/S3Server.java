package espelho.lab;

import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** SeaweedFS on loopback: a real S3 server, with one bucket and one pair of keys. */
public final class S3Server {

  /** The bucket that the Kubernetes overlay names. */
  public static final String BUCKET = "my-bucket";

  /** Holds {@code s3/}, with Flink's S3 plugin. The build copies it there. */
  public static final Path PLUGINS = ProjectPaths.ROOT.resolve("target/test-jars");

  public static final String SECRET_KEY = "s3-secret-of-the-test";

  private static final String HOST = "127.0.0.1";
  private static final HttpClient HTTP =
      HttpClient.newBuilder().proxy(HttpClient.Builder.NO_PROXY).build();

  private static S3Server shared;

  private final TempWorkspace workspace = new TempWorkspace("espelho-s3-");
  private final int s3Port = PortAllocator.free();
  private final int filerPort = PortAllocator.free();

  private S3Server() {
    Path home = workspace.folder();
    List<String> arguments = new ArrayList<>(List.of("server", "-dir=" + home, "-ip=" + HOST));
    arguments.addAll(List.of("-master.telemetry=false", "-master.peers=none", "-volume.max=20"));
    arguments.addAll(List.of("-master.volumeSizeLimitMB=64", "-s3", "-s3.port.iceberg=0"));
    Map.of(
            "master",
            PortAllocator.free(),
            "volume",
            PortAllocator.free(),
            "filer",
            filerPort,
            "s3",
            s3Port)
        .forEach(
            (part, port) -> {
              arguments.add("-" + part + ".port=" + port);
              arguments.add("-" + part + ".port.grpc=" + PortAllocator.free());
            });
    arguments.add("-filer.localSocket=" + home.resolve("filer.sock"));
    arguments.add("-s3.localSocket=" + home.resolve("s3.sock"));
    ProcessBuilder weed = ExternalPrograms.seaweedFs(arguments.toArray(String[]::new));
    weed.environment().putAll(credentials());
    Path log = home.resolve("weed.log");
    Process server = workspace.start(weed.directory(home.toFile()).redirectOutput(log.toFile()));
    await()
        .atMost(Duration.ofSeconds(90))
        .ignoreException(UncheckedIOException.class)
        .failFast(() -> requireAlive(server, log))
        .until(
            () ->
                send("PUT", filer("ready"), "x".repeat(1 << 16)) == 201
                    && send("GET", URI.create(endpoint() + "/status"), "") == 200);
  }

  /** Ends with the JVM. */
  public static synchronized S3Server shared() {
    if (shared == null) {
      shared = new S3Server();
    }
    return shared;
  }

  /** What Flink's configuration needs to use this server in place of Amazon's. */
  public Map<String, String> flinkSettings() {
    return Map.of("s3.endpoint", endpoint(), "s3.path.style.access", "true");
  }

  /** The keys, as environment variables, and a bar on looking for others on the network. */
  public Map<String, String> credentials() {
    return Map.of(
        "AWS_ACCESS_KEY_ID", "espelho",
        "AWS_SECRET_ACCESS_KEY", SECRET_KEY,
        "AWS_EC2_METADATA_DISABLED", "true");
  }

  /** Deletes every object under a key of the bucket. */
  public void deleteAll(String key) {
    if (send("DELETE", filer(key + "?recursive=true"), "") != 204) {
      throw new IllegalStateException(key + " was not deleted.");
    }
  }

  private String endpoint() {
    return "http://" + HOST + ":" + s3Port;
  }

  /** The filer has the bucket as a folder, and needs no signed requests. */
  private URI filer(String key) {
    return URI.create("http://" + HOST + ":" + filerPort + "/buckets/" + BUCKET + "/" + key);
  }

  private static void requireAlive(Process server, Path log) throws IOException {
    if (!server.isAlive()) {
      throw new IllegalStateException("SeaweedFS has ended:\n" + Files.readString(log));
    }
  }

  private static int send(String method, URI address, String body) {
    HttpRequest request =
        HttpRequest.newBuilder(address)
            .method(method, HttpRequest.BodyPublishers.ofString(body))
            .build();
    try {
      return HTTP.send(request, HttpResponse.BodyHandlers.discarding()).statusCode();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IllegalStateException(e);
    }
  }
}
