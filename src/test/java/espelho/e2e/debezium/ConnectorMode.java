package espelho.e2e.debezium;

import java.util.Locale;
import java.util.Map;

/**
 * The connectors under test. Together they have every value of each setting that changes how a
 * value is sent. Each reads a source schema of its own.
 */
enum ConnectorMode {
  ADAPTIVE("precise", "bytes", "json", "numeric"),
  ADAPTIVE_TIME_MICROSECONDS("string", "base64", "map", "string"),
  CONNECT("double", "hex", "json", "numeric"),
  MICROSECONDS("string", "base64-url-safe", "json", "string"),
  NANOSECONDS("precise", "bytes", "map", "string"),
  ISOSTRING("string", "base64", "json", "string"),
  STRUCTURED("double", "bytes", "map", "string");

  final String time = name().toLowerCase(Locale.ROOT);
  final String decimal;
  final String binary;
  final String hstore;
  final String interval;

  ConnectorMode(String decimal, String binary, String hstore, String interval) {
    this.decimal = decimal;
    this.binary = binary;
    this.hstore = hstore;
    this.interval = interval;
  }

  String schema() {
    return "in_" + time;
  }

  Map<String, String> connectorProperties() {
    return Map.of(
        "time.precision.mode", time,
        "decimal.handling.mode", decimal,
        "binary.handling.mode", binary,
        "hstore.handling.mode", hstore,
        "interval.handling.mode", interval,
        // By default the connector drops truncates.
        "skipped.operations", "none");
  }
}
