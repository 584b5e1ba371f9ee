package espelho.connector.postgres.write;

import espelho.connector.postgres.session.BinaryArrayParameter;
import espelho.deadletter.DeadLetter;
import espelho.encode.EncodedKeyReader;
import espelho.model.Batch;
import espelho.model.ColumnType;
import espelho.model.RowKey;
import espelho.model.TargetColumn;
import java.time.ZoneId;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;

/** Reads keys in a batch's own types, since a key column may have been widened later. */
public final class BatchKeyReader {
  private final EncodedKeyReader reader;
  private final int[] fields;

  /** For batches of the statements' shape. The zone applies to dead letters' JSON keys. */
  BatchKeyReader(BatchStatements statements, ZoneId sourceTimeZone) {
    this(statements.fullKey(), sourceTimeZone);
  }

  private BatchKeyReader(List<BatchColumn> key, ZoneId sourceTimeZone) {
    reader =
        new EncodedKeyReader(key.stream().map(BatchKeyReader::asEncoded).toList(), sourceTimeZone);
    fields = key.stream().mapToInt(BatchColumn::position).toArray();
  }

  /**
   * Tests whether a dead letter is for one of a batch's rows. One that does not show the source's
   * own key is compared by {@code primary_key} alone.
   *
   * @param except rows that do not count, of any shape
   */
  public static Predicate<DeadLetter> isForRowOf(
      Batch batch, List<Batch> except, BatchStatements statements, ZoneId sourceTimeZone) {
    Function<DeadLetter, Optional<Boolean>> byFullKey =
        new BatchKeyReader(statements, sourceTimeZone).lookupIn(batch, except);
    Function<DeadLetter, Optional<Boolean>> byKey =
        batch.shape().hasSourceKey()
            ? new BatchKeyReader(statements.key(), sourceTimeZone).lookupIn(batch, except)
            : deadLetter -> Optional.empty();
    return deadLetter ->
        byFullKey.apply(deadLetter).or(() -> byKey.apply(deadLetter)).orElse(false);
  }

  private Function<DeadLetter, Optional<Boolean>> lookupIn(Batch batch, List<Batch> except) {
    Set<RowKey> keys = new HashSet<>(ofRows(batch));
    except.stream()
        .filter(row -> row.shape().equals(batch.shape()))
        .forEach(row -> ofRows(row).forEach(keys::remove));
    return deadLetter -> ofDeadLetter(deadLetter).map(keys::contains);
  }

  List<RowKey> ofRows(Batch batch) {
    return reader.ofRows(batch, fields);
  }

  /** Empty if the dead letter has no key, or one that does not fit the key's types. */
  Optional<RowKey> ofDeadLetter(DeadLetter deadLetter) {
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
