package espelho.connector.postgres.write;

import espelho.connector.postgres.session.BinaryArrayParameter;
import espelho.deadletter.DeadLetter;
import espelho.encode.EncodedKeyReader;
import espelho.model.Batch;
import espelho.model.ColumnType;
import espelho.model.RowKey;
import espelho.model.TargetColumn;
import java.time.ZoneId;
import java.util.List;
import java.util.Optional;

/**
 * Reads keys in the types that a batch was sent in, since a key column may have been widened since.
 */
public final class BatchKeyReader {
  private final EncodedKeyReader reader;
  private final int[] fields;

  /** For batches of the statements' shape. The zone is for keys that come as JSON. */
  public BatchKeyReader(BatchStatements statements, ZoneId sourceTimeZone) {
    reader =
        new EncodedKeyReader(
            statements.key().stream().map(BatchKeyReader::asSent).toList(), sourceTimeZone);
    fields = statements.key().stream().mapToInt(BatchColumn::position).toArray();
  }

  public List<RowKey> ofRows(Batch batch) {
    return reader.ofRows(batch, fields);
  }

  /** Empty if the letter names no row, or none that could have a key of these types. */
  public Optional<RowKey> ofLetter(DeadLetter letter) {
    return Optional.ofNullable(letter.key()).flatMap(reader::ofJson);
  }

  private static TargetColumn asSent(BatchColumn slot) {
    TargetColumn column = slot.column().target();
    String wire = BinaryArrayParameter.typeName(slot.wire());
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
