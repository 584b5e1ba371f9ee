package espelho.lab.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsParameters;
import com.sun.net.httpserver.HttpsServer;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.io.EncoderFactory;

/** A stand-in for a schema registry, on loopback: as much of its REST API as a reader needs. */
public final class SchemaRegistryStandIn implements AutoCloseable {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final Pattern BY_ID = Pattern.compile("/schemas/ids/(-?\\d+)");
  private static final Pattern BY_SUBJECT = Pattern.compile("/subjects/(.+)/versions(?:/(\\d+))?");

  private final HttpServer server;
  private final List<ObjectNode> schemas = new ArrayList<>();
  private final Map<String, List<ObjectNode>> subjects = new HashMap<>();
  private final List<String> requests = new ArrayList<>();
  private String authorization;
  private int failingStatus;

  private SchemaRegistryStandIn(HttpServer server) throws IOException {
    this.server = server;
    server.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    server.createContext("/", this::serve);
    server.start();
  }

  public static SchemaRegistryStandIn start() {
    try {
      return new SchemaRegistryStandIn(HttpServer.create());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public static SchemaRegistryStandIn startWithTls(SSLContext tls, boolean needsClientCertificate)
      throws IOException {
    HttpsServer server = HttpsServer.create();
    server.setHttpsConfigurator(
        new HttpsConfigurator(tls) {
          @Override
          public void configure(HttpsParameters connection) {
            SSLParameters parameters = tls.getDefaultSSLParameters();
            parameters.setNeedClientAuth(needsClientCertificate);
            connection.setSSLParameters(parameters);
          }
        });
    return new SchemaRegistryStandIn(server);
  }

  /** A message in the wire format. The datum is one of Avro's generic values. */
  public static byte[] framed(int id, Schema schema, Object datum) {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (DataOutputStream out = new DataOutputStream(bytes)) {
      out.writeByte(0);
      out.writeInt(id);
      new GenericDatumWriter<>(schema)
          .write(datum, EncoderFactory.get().directBinaryEncoder(out, null));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return bytes.toByteArray();
  }

  public String url() {
    String start = server instanceof HttpsServer ? "https://localhost:" : "http://127.0.0.1:";
    return start + server.getAddress().getPort();
  }

  /** Returns the schema's id. */
  public int register(String schema) {
    return register("", schema);
  }

  /** Adds a version of a subject, which refers to the newest versions of other subjects. */
  public synchronized int register(String subject, String schema, String... referredSubjects) {
    ObjectNode entry = JSON.createObjectNode().put("schema", schema);
    for (String referred : referredSubjects) {
      ArrayNode references = entry.withArray("references");
      references
          .addObject()
          .put("name", referred)
          .put("subject", referred)
          .put("version", subjects.getOrDefault(referred, List.of(entry)).size());
    }
    return add(subject, entry);
  }

  /** Adds a schema that is not Avro. */
  public int registerOfType(String type, String schema) {
    return add("", JSON.createObjectNode().put("schemaType", type).put("schema", schema));
  }

  public synchronized void requireLogin(String user, String password) {
    byte[] login = (user + ":" + password).getBytes(UTF_8);
    authorization = "Basic " + Base64.getEncoder().encodeToString(login);
  }

  /** Answers every request with this HTTP status; 0 ends that. */
  public synchronized void failWith(int status) {
    failingStatus = status;
  }

  /** The paths that have been asked for. */
  public synchronized List<String> requests() {
    return List.copyOf(requests);
  }

  @Override
  public void close() {
    server.stop(0);
  }

  private synchronized int add(String subject, ObjectNode entry) {
    if (!schemas.contains(entry)) {
      schemas.add(entry);
    }
    List<ObjectNode> versions = subjects.computeIfAbsent(subject, first -> new ArrayList<>());
    if (!versions.contains(entry)) {
      versions.add(entry);
    }
    return schemas.indexOf(entry) + 1;
  }

  private synchronized void serve(HttpExchange exchange) throws IOException {
    try (exchange) {
      requests.add(exchange.getRequestURI().getPath());
      ObjectNode answer = answer(exchange);
      int code = answer.path("error_code").asInt(200);
      byte[] body = JSON.writeValueAsBytes(answer);
      exchange.getResponseHeaders().add("Content-Type", "application/vnd.schemaregistry.v1+json");
      exchange.sendResponseHeaders(code > 999 ? code / 100 : code, body.length);
      exchange.getResponseBody().write(body);
    }
  }

  private ObjectNode answer(HttpExchange exchange) throws IOException {
    Matcher byId = BY_ID.matcher(exchange.getRequestURI().getPath());
    Matcher bySubject = BY_SUBJECT.matcher(exchange.getRequestURI().getPath());
    if (failingStatus != 0) {
      return error(failingStatus);
    } else if (authorization != null
        && !authorization.equals(exchange.getRequestHeaders().getFirst("Authorization"))) {
      return error(401);
    } else if (byId.matches()) {
      return numbered(schemas, byId.group(1), 40403);
    } else if (!bySubject.matches()) {
      return error(404);
    } else if (bySubject.group(2) == null) {
      String schema = JSON.readTree(exchange.getRequestBody()).path("schema").asText();
      return JSON.createObjectNode().put("id", register(bySubject.group(1), schema));
    }
    return numbered(
        subjects.getOrDefault(bySubject.group(1), List.of()), bySubject.group(2), 40402);
  }

  private static ObjectNode numbered(List<ObjectNode> entries, String number, int absentCode) {
    int index = Integer.parseInt(number) - 1;
    return index >= 0 && index < entries.size() ? entries.get(index) : error(absentCode);
  }

  private static ObjectNode error(int code) {
    return JSON.createObjectNode().put("error_code", code).put("message", "Refused");
  }
}
