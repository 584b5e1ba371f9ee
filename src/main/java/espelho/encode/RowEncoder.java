package espelho.encode;

import espelho.model.Change;
import espelho.model.Op;
import espelho.model.SourcePosition;
import espelho.model.TableBinding;
import java.time.ZoneId;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Turns one table's rows of Java values into {@link Change}s. Not thread-safe. */
public interface RowEncoder {

  /** The encoder for the table's target: PostgreSQL tuples, or flat messages for Kafka. */
  static RowEncoder of(TableBinding binding, ZoneId sourceTimeZone) {
    return FlatMessageEncoder.isForTopic(binding)
        ? new FlatMessageEncoder(binding)
        : new TableEncoder(binding, sourceTimeZone);
  }

  Change encodeValues(
      Op op,
      List<String> fields,
      @Nullable Object[] values,
      SourcePosition position,
      long sourceMillis);
}
