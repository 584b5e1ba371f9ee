package espelho.postgres;

import espelho.encode.KeyReader;
import espelho.model.Batch;
import espelho.model.ColumnType;
import espelho.model.Key;
import espelho.model.Letter;
import espelho.model.TargetColumn;
import java.time.ZoneId;
import java.util.List;
import java.util.Optional;

/**
 * Reads keys in the types that a batch was sent in, since a key column may have been widened since.
 */
final class BatchKeys {
  private final KeyReader reader;
  private final int[] fields;

  /** For batches of the statements' shape. The zone is for keys that come as JSON. */
  BatchKeys(Statements statements, ZoneId sourceTimeZone) {
    reader =
        new KeyReader(statements.key().stream().map(BatchKeys::asSent).toList(), sourceTimeZone);
    fields = statements.key().stream().mapToInt(Slot::position).toArray();
  }

  List<Key> ofRows(Batch batch) {
    return reader.ofRows(batch, fields);
  }

  /** Empty if the letter names no row, or none that could have a key of these types. */
  Optional<Key> ofLetter(Letter letter) {
    return Optional.ofNullable(letter.key()).flatMap(reader::ofJson);
  }

  private static TargetColumn asSent(Slot slot) {
    TargetColumn column = slot.column().target();
    String wire = BinaryArray.typeName(slot.wire());
    return slot.isNative()
        ? column
        : new TargetColumn(
            column.ordinal(),
            column.name(),
            new ColumnType(wire, wire, -1, false, null),
            true,
            false,
            false);
  }
}
