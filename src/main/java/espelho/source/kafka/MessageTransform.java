package espelho.source.kafka;

import espelho.model.Op;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A plugin that turns messages into changes, where the {@code transform} settings cannot.
 * Implementations are found by {@link java.util.ServiceLoader} and chosen by {@code
 * transform.plugin}.
 *
 * <p>Each instance is used by one thread. After a restart, messages are delivered again to a new
 * instance, so the result must depend only on the message and the options.
 */
public interface MessageTransform {
  /** The name by which {@code transform.plugin} selects this plugin. */
  String name();

  /**
   * Called once, first, with {@code transform.options} and their secrets resolved.
   *
   * @throws Refusal if they are wrong
   */
  default void configure(Map<String, String> options) {
    if (!options.isEmpty()) {
      throw new Refusal("it takes no options");
    }
  }

  /**
   * The changes that a message contains, in order; none to skip it.
   *
   * @throws Refusal if the message is bad: the job stops with that reason, or keeps a dead letter
   * @throws Exception to stop the job in any case. Only the exception's class and location are
   *     shown, as its text may quote the message
   */
  List<RowChange> transform(Message message) throws Exception;

  /** A Kafka message. Later releases may add methods. */
  interface Message {
    String topic();

    int partition();

    long offset();

    /** The last header of this name. */
    byte @Nullable [] header(String name);

    byte @Nullable [] key();

    byte @Nullable [] value();
  }

  /**
   * One change, as in a flat message.
   *
   * @param schema with {@code table}, a source table of the mapping
   * @param json the row as a flat JSON object; for a delete, its key columns are enough
   */
  record RowChange(Op op, String schema, String table, String json) {
    public RowChange {
      Objects.requireNonNull(op, "op");
      Objects.requireNonNull(schema, "schema");
      Objects.requireNonNull(table, "table");
      Objects.requireNonNull(json, "json");
    }
  }

  /**
   * Rejects a message or the options. The reason is shown and logged, so it must hold no row value
   * and no secret.
   */
  final class Refusal extends RuntimeException {
    private static final long serialVersionUID = 1L;

    public Refusal(String reason) {
      super(reason);
    }
  }
}
