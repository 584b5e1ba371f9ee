package espelho.connector.kafka;

import espelho.model.CheckFindings;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.net.UnknownHostException;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import org.apache.kafka.common.utils.Utils;

/** Probes the bootstrap addresses, for failures that the client reports only as a timeout. */
public final class BootstrapProbe {
  private static final int CONNECT_MILLIS = 5_000;

  /** An ApiVersions request of version 0, which every broker answers before any login. */
  private static final byte[] API_VERSIONS_REQUEST =
      HexFormat.of().parseHex("0000000a0012000000000000ffff");

  private static final int TLS_ALERT = 0x15;

  private BootstrapProbe() {}

  /** Whether any address accepts a connection. If not, adds a problem to the findings. */
  public static boolean reaches(KafkaConnection brokers, CheckFindings findings) {
    List<String> failures = new ArrayList<>();
    String protocol = brokers.securityProtocol();
    for (String entry : brokers.bootstrapServers().split(",", -1)) {
      String address = entry.strip();
      if (address.isEmpty()) {
        continue;
      }
      // The client's internal parser, so that both agree. BootstrapProbeTest checks it.
      String host = Utils.getHost(address);
      if (host == null || !address.matches(".*:[0-9]{1,5}") || Utils.getPort(address) > 0xffff) {
        findings.problem(
            "The Kafka address " + address + " is not valid.",
            "Write %s.bootstrap_servers as host:port, with commas between several."
                .formatted(brokers.section()));
        return false;
      }
      try (Socket socket = new Socket()) {
        socket.connect(new InetSocketAddress(host, Utils.getPort(address)), CONNECT_MILLIS);
        // A plaintext client would read a TLS alert as the length of a 350 MB response.
        if (protocol.endsWith("PLAINTEXT") && answersWithTls(socket)) {
          findings.problem(
              "Kafka at " + address + " expects TLS, but security.protocol is " + protocol + ".",
              "Set security.protocol to SSL or SASL_SSL in " + brokers.section() + ".properties.");
          return false;
        }
        return true;
      } catch (UnknownHostException e) {
        failures.add(address + " (the host is unknown)");
      } catch (SocketTimeoutException e) {
        failures.add(address + " (no answer)");
      } catch (IOException e) {
        failures.add(address + " (" + e.getMessage() + ")");
      }
    }
    findings.problem(
        "Kafka cannot be reached at " + String.join(", ", failures) + ".",
        "Check " + brokers.section() + ".bootstrap_servers, and that a broker runs there.");
    return false;
  }

  private static boolean answersWithTls(Socket socket) {
    try {
      socket.setSoTimeout(CONNECT_MILLIS);
      socket.getOutputStream().write(API_VERSIONS_REQUEST);
      return socket.getInputStream().read() == TLS_ALERT;
    } catch (IOException e) {
      return false;
    }
  }
}
