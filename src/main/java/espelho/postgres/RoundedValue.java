package espelho.postgres;

import espelho.encode.StoredValues;
import espelho.model.Batch;
import espelho.model.TargetColumn;
import espelho.model.Tuples;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The data error that PostgreSQL does not raise when it rounds a value to fit a column. It is
 * handled as those that it does raise: the row is found, and is a dead letter or stops the job.
 */
final class RoundedValue extends SQLException {
  private static final long serialVersionUID = 1L;
  private static final String DATA_EXCEPTION = "22000";

  private final TargetColumn column;

  private RoundedValue(TargetColumn column) {
    super("the value would be rounded or cut", DATA_EXCEPTION);
    this.column = column;
  }

  TargetColumn column() {
    return column;
  }

  /** A batch does not say which sizes it was encoded for, so its values are tested. */
  static void refuseAny(Batch batch, List<Slot> slots) throws RoundedValue {
    int fields = batch.shape().size();
    @Nullable StoredValues[] tests = new StoredValues[fields];
    TargetColumn[] columns = new TargetColumn[fields];
    boolean any = false;
    for (Slot slot : slots) {
      TargetColumn column = slot.column().target();
      columns[slot.position()] = column;
      tests[slot.position()] = StoredValues.of(slot.wire(), column.type()).orElse(null);
      any |= tests[slot.position()] != null;
    }
    byte[] tuples = batch.tuples();
    for (int at = 0; any && at < tuples.length; ) {
      at += Tuples.HEADER_BYTES;
      for (int field = 0; field < fields; field++) {
        int from = at + Integer.BYTES;
        at = Tuples.fieldEnd(tuples, at);
        StoredValues test = tests[field];
        if (test != null && at > from && test.wouldRound(tuples, from, at)) {
          throw new RoundedValue(columns[field]);
        }
      }
    }
  }
}
