package com.example;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.cfg.JsonNodeFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import espelho.model.Op;
import espelho.source.kafka.MessageTransform;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Splits one message into rows of two tables, which settings alone cannot do:
 *
 * <pre>{"id":7,"total":24.90,"lines":[{"line":1,"qty":2},{"line":2,"removed":true}]}</pre>
 */
public final class OrdersWithLines implements MessageTransform {
  /** Jackson would otherwise read decimals as doubles, and lose digits. */
  private final ObjectMapper json =
      JsonMapper.builder()
          .enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS)
          .disable(JsonNodeFeature.STRIP_TRAILING_BIGDECIMAL_ZEROES)
          .build();

  private String schema = "shop";

  @Override
  public String name() {
    return "orders-with-lines";
  }

  @Override
  public void configure(Map<String, String> options) {
    if (!Set.of("schema").containsAll(options.keySet())) {
      throw new Refusal("its only option is schema");
    }
    schema = options.getOrDefault("schema", schema);
  }

  @Override
  public List<RowChange> transform(Message message) throws IOException {
    if (message.value() == null
        || !(json.readTree(message.value()) instanceof ObjectNode order)
        || !order.hasNonNull("id")
        || !order.path("lines").isArray()) {
      throw new Refusal("it is not an order with an id and lines");
    }
    JsonNode lines = order.remove("lines");
    List<RowChange> changes = new ArrayList<>();
    changes.add(new RowChange(Op.UPDATE, schema, "orders", order.toString()));
    for (JsonNode element : lines) {
      if (!(element instanceof ObjectNode line)) {
        throw new Refusal("one of its lines is not an object");
      }
      JsonNode removed = line.remove("removed");
      line.set("order_id", order.get("id"));
      Op op = removed != null && removed.asBoolean() ? Op.DELETE : Op.UPDATE;
      changes.add(new RowChange(op, schema, "order_lines", line.toString()));
    }
    return changes;
  }
}
