package espelho.connector.postgres.deadletter;

import static java.util.Objects.requireNonNull;

import espelho.buffer.ModeColumnPrefix;
import espelho.deadletter.DeadLetter;
import espelho.encode.TableEncoder;
import espelho.model.Batch;
import espelho.model.Change;
import espelho.model.Op;
import espelho.model.RowShape;
import espelho.model.SourcePosition;
import espelho.model.TableBinding;
import espelho.model.TableMode;
import espelho.model.TargetColumn;
import espelho.model.TupleLayout;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Clock;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Predicate;

/** Turns a dead letter back into a row to write, without its superseded columns. */
final class DeadLetterRowDecoder {
  private DeadLetterRowDecoder() {}

  /** Throws the encoder's error if the row still does not fit. */
  static Batch of(StoredDeadLetter stored, TableBinding binding, ZoneId sourceTimeZone) {
    DeadLetter deadLetter = stored.deadLetter();
    Batch row = stored.row() != null ? stored.row() : encode(deadLetter, binding, sourceTimeZone);
    if (deadLetter.status() == DeadLetter.Status.WHOLE) {
      return row;
    }
    // A later change has written the row, so update only the pending columns, and do not reactivate
    // it.
    return project(
        row,
        name ->
            deadLetter.pendingColumns().contains(name)
                || binding.key().stream().anyMatch(column -> column.name().equals(name)));
  }

  private static Batch encode(DeadLetter deadLetter, TableBinding binding, ZoneId sourceTimeZone) {
    Op op = requireNonNull(deadLetter.op());
    Change change =
        new TableEncoder(
                deadLetter.status() == DeadLetter.Status.WHOLE
                    ? binding
                    : onlyPending(binding, deadLetter),
                sourceTimeZone)
            .encodeJson(
                op,
                deadLetter.payload().getBytes(StandardCharsets.UTF_8),
                SourcePosition.SNAPSHOT,
                deadLetter.sourceMillis());
    ModeColumnPrefix rows = new ModeColumnPrefix(binding.mode(), Clock.systemUTC());
    Change row =
        switch (binding.mode()) {
          case UPSERT -> change;
          case SOFT_DELETE ->
              op == Op.DELETE
                  ? rows.inactive(change, change.position(), change.sourceMillis())
                  : rows.active(change);
          case HISTORY -> rows.event(change, deadLetter.historyPosition());
        };
    Batch.Kind kind =
        switch (op) {
          case READ -> Batch.Kind.LOAD;
          case CREATE, UPDATE -> Batch.Kind.UPSERT;
          case DELETE -> Batch.Kind.DELETE;
        };
    return new Batch(
        binding.source(),
        binding.mode() == TableMode.HISTORY ? Batch.Kind.APPEND : kind,
        row.shape(),
        row.tuple(),
        List.of(row.position()));
  }

  /** Superseded values need not fit, so their columns pose as generated and are skipped. */
  private static TableBinding onlyPending(TableBinding binding, DeadLetter deadLetter) {
    List<TargetColumn> columns =
        binding.columns().stream()
            .map(
                column ->
                    binding.key().contains(column)
                            || deadLetter.pendingColumns().contains(column.name())
                        ? column
                        : new TargetColumn(
                            column.ordinal(),
                            column.name(),
                            column.type(),
                            column.notNull(),
                            column.hasDefault(),
                            true))
            .toList();
    return new TableBinding(
        binding.source(), binding.target(), columns, binding.key(), binding.rules());
  }

  private static Batch project(Batch row, Predicate<String> wanted) {
    List<RowShape.Field> fields = new ArrayList<>();
    ByteBuffer tuple = ByteBuffer.allocate(row.tuples().length).position(TupleLayout.HEADER_BYTES);
    int start = TupleLayout.HEADER_BYTES;
    for (RowShape.Field field : row.shape().fields()) {
      int end = TupleLayout.fieldEnd(row.tuples(), start);
      if (wanted.test(field.name())) {
        fields.add(field);
        tuple.put(row.tuples(), start, end - start);
      }
      start = end;
    }
    tuple.putShort(0, (short) fields.size());
    return new Batch(
        row.table(),
        Batch.Kind.UPSERT,
        new RowShape(fields),
        Arrays.copyOf(tuple.array(), tuple.position()),
        row.positions());
  }
}
