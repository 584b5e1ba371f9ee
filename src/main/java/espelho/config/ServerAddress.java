package espelho.config;

import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A host, as the pipeline file spells it, and a port. */
public record ServerAddress(String host, int port) {
  /** Strict, since a host becomes part of a driver's URL. */
  public static final Pattern HOST =
      Pattern.compile(
          "[\\p{L}\\p{N}._-]+|\\[?\\p{XDigit}*:\\p{XDigit}*:[\\p{XDigit}:.]*(?:%[\\w.-]+)?]?");

  private static final Pattern WITH_PORT = Pattern.compile("([^:]+|\\[.+]):(\\d{1,5})");

  /** Reads {@code host}, {@code host:port} or {@code [IPv6 address]:port}. */
  public static Optional<ServerAddress> parse(String text, int defaultPort) {
    Matcher parts = WITH_PORT.matcher(text);
    return Optional.of(
            parts.matches()
                ? new ServerAddress(parts.group(1), Integer.parseInt(parts.group(2)))
                : new ServerAddress(text, defaultPort))
        .filter(it -> HOST.matcher(it.host).matches() && it.port >= 1 && it.port <= 65_535);
  }

  /** As in a URL. */
  @Override
  public String toString() {
    return (host.contains(":") && !host.startsWith("[") ? "[" + host + "]" : host) + ":" + port;
  }
}
