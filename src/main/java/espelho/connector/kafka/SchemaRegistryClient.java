package espelho.connector.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.MissingNode;
import espelho.config.KafkaEncoding;
import espelho.model.EspelhoException;
import java.io.IOException;
import java.io.InputStream;
import java.net.HttpURLConnection;
import java.net.URI;
import java.net.URLEncoder;
import java.net.UnknownHostException;
import java.security.cert.CertificateException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import javax.net.ssl.HttpsURLConnection;
import javax.net.ssl.SSLSocketFactory;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.config.SslConfigs;
import org.apache.kafka.common.security.ssl.DefaultSslEngineFactory;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reads schemas through the REST API of Confluent's registry, which other registries also offer.
 */
public final class SchemaRegistryClient {
  /** The keys of {@code schema_registry.properties}. They mean what they do for a Kafka client. */
  public static final List<String> PROPERTIES =
      List.of(
          SslConfigs.SSL_TRUSTSTORE_TYPE_CONFIG,
          SslConfigs.SSL_TRUSTSTORE_LOCATION_CONFIG,
          SslConfigs.SSL_TRUSTSTORE_PASSWORD_CONFIG,
          SslConfigs.SSL_TRUSTSTORE_CERTIFICATES_CONFIG,
          SslConfigs.SSL_KEYSTORE_TYPE_CONFIG,
          SslConfigs.SSL_KEYSTORE_LOCATION_CONFIG,
          SslConfigs.SSL_KEYSTORE_PASSWORD_CONFIG,
          SslConfigs.SSL_KEYSTORE_KEY_CONFIG,
          SslConfigs.SSL_KEYSTORE_CERTIFICATE_CHAIN_CONFIG,
          SslConfigs.SSL_KEY_PASSWORD_CONFIG);

  private static final Logger LOG = LoggerFactory.getLogger(SchemaRegistryClient.class);
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final int TIMEOUT_MILLIS = 10_000;
  private static final int MAX_ANSWER_BYTES = 16 << 20;
  private static final long FIRST_PAUSE_MILLIS = 100;
  private static final long LONGEST_PAUSE_MILLIS = 5_000;
  private static final String CHECK_URL =
      "Check source.schema_registry.url, which for some registries has a path, such as /apis/ccompat/v7.";

  /** {@code type} is AVRO, JSON or PROTOBUF. */
  public record StoredSchema(String type, String text, List<Reference> references) {}

  /** A schema that defines a type which another one uses. */
  public record Reference(String subject, int version) {}

  private final KafkaEncoding.SchemaRegistry settings;
  private final Duration retryFor;
  private final SSLSocketFactory tls;

  /** A registry that does not answer is tried again for {@code retryFor}. */
  public SchemaRegistryClient(KafkaEncoding.SchemaRegistry settings, Duration retryFor) {
    this.settings = settings;
    this.retryFor = retryFor;
    tls = socketFactory(settings);
  }

  /** Throws unless a registry answers and accepts the login. Reading any schema needs no more. */
  public void check() {
    get("/schemas/ids/1");
  }

  /** Empty if the registry has no such schema. */
  public Optional<StoredSchema> byId(int id) {
    return get("/schemas/ids/" + id);
  }

  /** Finds a soft-deleted version too, since old messages still need it. */
  public Optional<StoredSchema> byReference(Reference reference) {
    String subject = URLEncoder.encode(reference.subject(), UTF_8).replace("+", "%20");
    return get("/subjects/" + subject + "/versions/" + reference.version() + "?deleted=true");
  }

  private Optional<StoredSchema> get(String path) {
    long deadline = System.nanoTime() + retryFor.toNanos();
    for (long pause = FIRST_PAUSE_MILLIS; ; pause = Math.min(pause * 2, LONGEST_PAUSE_MILLIS)) {
      List<String> failures = new ArrayList<>();
      for (String url : settings.urls()) {
        try {
          return request(url, path);
        } catch (IOException e) {
          requireTrusted(url, e);
          String why = e instanceof UnknownHostException ? "the host is unknown" : e.getMessage();
          failures.add(url + " (" + why + ")");
        }
      }
      String what = "The schema registry cannot be reached at " + String.join(", ", failures) + ".";
      if (System.nanoTime() - deadline >= 0 || !sleep(what, pause)) {
        throw new EspelhoException(
            EspelhoException.Kind.TRANSIENT,
            what + " Check source.schema_registry.url, and that the registry runs there.");
      }
    }
  }

  private Optional<StoredSchema> request(String url, String path) throws IOException {
    HttpURLConnection request = (HttpURLConnection) URI.create(url + path).toURL().openConnection();
    try {
      prepare(request);
      int status = request.getResponseCode();
      if (status < 0 || status >= 500 || status == 408 || status == 429) {
        throw new IOException("HTTP status " + status);
      }
      if (status == HttpURLConnection.HTTP_UNAUTHORIZED
          || status == HttpURLConnection.HTTP_FORBIDDEN) {
        throw misconfigured(
            "The schema registry at %s refuses the login (HTTP status %s). Check user and password under source.schema_registry, and that the user may read schemas."
                .formatted(url, status));
      }
      JsonNode answer = body(request, status);
      if (status == HttpURLConnection.HTTP_OK && answer.path("schema").isTextual()) {
        return Optional.of(schemaIn(answer));
      }
      // A registry adds two digits to the status. A plain 404 is for a path that it does not serve.
      if (answer.path("error_code").asInt() / 100 == HttpURLConnection.HTTP_NOT_FOUND) {
        return Optional.empty();
      }
      throw misconfigured(
          "The server at %s does not answer as a schema registry does (HTTP status %s). %s"
              .formatted(url, status, CHECK_URL));
    } finally {
      request.disconnect();
    }
  }

  private void prepare(HttpURLConnection request) {
    request.setConnectTimeout(TIMEOUT_MILLIS);
    request.setReadTimeout(TIMEOUT_MILLIS);
    // A redirect could take the password to another host.
    request.setInstanceFollowRedirects(false);
    request.setRequestProperty(
        "Accept", "application/vnd.schemaregistry.v1+json, application/json");
    if (request instanceof HttpsURLConnection secure) {
      secure.setSSLSocketFactory(tls);
    }
    String user = settings.user().resolve();
    if (!user.isEmpty()) {
      byte[] login = (user + ":" + settings.password().resolve()).getBytes(UTF_8);
      request.setRequestProperty(
          "Authorization", "Basic " + Base64.getEncoder().encodeToString(login));
    }
  }

  /** Missing unless the answer is JSON. One that breaks off is an IOException, and so retried. */
  private static JsonNode body(HttpURLConnection request, int status) throws IOException {
    byte[] bytes;
    try (InputStream in = status < 400 ? request.getInputStream() : request.getErrorStream()) {
      bytes = in == null ? new byte[0] : in.readNBytes(MAX_ANSWER_BYTES + 1);
    }
    if (bytes.length > MAX_ANSWER_BYTES) {
      throw misconfigured(
          "The schema registry's answer is over the limit of %s MiB. %s"
              .formatted(MAX_ANSWER_BYTES >> 20, CHECK_URL));
    } else if (bytes.length < request.getContentLengthLong()) {
      throw new IOException("the answer breaks off");
    }
    try {
      return JSON.readTree(bytes);
    } catch (IOException notJson) {
      return MissingNode.getInstance();
    }
  }

  private static StoredSchema schemaIn(JsonNode answer) {
    List<Reference> references = new ArrayList<>();
    for (JsonNode each : answer.path("references")) {
      references.add(new Reference(each.path("subject").asText(), each.path("version").asInt()));
    }
    return new StoredSchema(
        answer.path("schemaType").asText("AVRO"), answer.path("schema").asText(), references);
  }

  /** No retry can make a certificate acceptable. */
  private static void requireTrusted(String url, IOException failure) {
    if (failure.getCause() instanceof CertificateException rejected) {
      throw misconfigured(
          "The certificate of the schema registry at %s is not accepted (%s). Use the host name that is in it, and give its authority as ssl.truststore.location in source.schema_registry.properties."
              .formatted(url, rejected.getMessage()));
    }
  }

  private static SSLSocketFactory socketFactory(KafkaEncoding.SchemaRegistry settings) {
    if (settings.properties().isEmpty()) {
      return HttpsURLConnection.getDefaultSSLSocketFactory();
    }
    Map<String, String> resolved = new HashMap<>();
    settings.properties().forEach((name, value) -> resolved.put(name, value.resolve()));
    try (DefaultSslEngineFactory factory = new DefaultSslEngineFactory()) {
      factory.configure(new ConfigDef().withClientSslSupport().parse(resolved));
      return factory.sslContext().getSocketFactory();
    } catch (KafkaException e) {
      // Kafka's message can quote a property, and some of these are secret.
      throw misconfigured(
          "The trust store or key store in source.schema_registry.properties cannot be loaded. Check its location, its password and its type: JKS by default, or PKCS12 or PEM.");
    }
  }

  /** Returns false if interrupted. */
  private static boolean sleep(String reason, long millis) {
    LOG.warn("{} Trying again in {} ms.", reason, millis);
    try {
      Thread.sleep(millis);
      return true;
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return false;
    }
  }

  private static EspelhoException misconfigured(String message) {
    return new EspelhoException(EspelhoException.Kind.MISCONFIGURED, message);
  }
}
