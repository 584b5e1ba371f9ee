package espelho.source.kafka.decode;

import espelho.encode.json.JsonSlice;
import java.util.Map;

/**
 * A message's key or value, whatever its encoding was.
 *
 * @param columns the types of the row's fields; empty without a schema
 */
public record DecodedPart(JsonSlice payload, Map<String, ConnectType> columns) {
  public static final DecodedPart MISSING = new DecodedPart(JsonSlice.MISSING, Map.of());
}
