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

/** Reads keys in a batch's own types, since a key column may have been widened later. */
public final class BatchKeyReader {
  private final EncodedKeyReader reader;
  private final int[] fields;

  /** For batches of the statements' shape. The zone applies to dead letters' JSON keys. */
  public BatchKeyReader(BatchStatements statements, ZoneId sourceTimeZone) {
    reader =
        new EncodedKeyReader(
            statements.key().stream().map(BatchKeyReader::asEncoded).toList(), sourceTimeZone);
    fields = statements.key().stream().mapToInt(BatchColumn::position).toArray();
  }

  public List<RowKey> ofRows(Batch batch) {
    return reader.ofRows(batch, fields);
  }

  /** Empty if the dead letter has no key, or one that does not fit the key's types. */
  public Optional<RowKey> ofDeadLetter(DeadLetter deadLetter) {
    return Optional.ofNullable(deadLetter.key()).flatMap(reader::ofJson);
  }

  private static TargetColumn asEncoded(BatchColumn field) {
    TargetColumn column = field.column().target();
    String wire = BinaryArrayParameter.typeName(field.wireType());
    ColumnType type = new ColumnType(wire, wire, -1, false, null);
    return field.isNative()
        ? column
        : new TargetColumn(column.ordinal(), column.name(), type, true, false, false);
  }
}
