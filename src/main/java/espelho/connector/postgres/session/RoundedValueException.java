package espelho.connector.postgres.session;

import espelho.connector.postgres.write.BatchColumn;
import espelho.encode.NarrowedTypeCheck;
import espelho.model.Batch;
import espelho.model.TargetColumn;
import espelho.model.TupleLayout;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The data error that PostgreSQL does not raise when it rounds a value to fit a column. It is
 * handled as those that it does raise: the row is found, and is a dead letter or stops the job.
 */
public final class RoundedValueException extends SQLException {
  private static final long serialVersionUID = 1L;
  private static final String DATA_EXCEPTION = "22000";

  private final TargetColumn column;

  private RoundedValueException(TargetColumn column) {
    super("the value would be rounded or cut", DATA_EXCEPTION);
    this.column = column;
  }

  public TargetColumn column() {
    return column;
  }

  /** A batch does not say which sizes it was encoded for, so its values are tested. */
  public static void refuseAny(Batch batch, List<BatchColumn> slots) throws RoundedValueException {
    int fields = batch.shape().size();
    @Nullable NarrowedTypeCheck[] tests = new NarrowedTypeCheck[fields];
    TargetColumn[] columns = new TargetColumn[fields];
    boolean any = false;
    for (BatchColumn slot : slots) {
      TargetColumn column = slot.column().target();
      columns[slot.position()] = column;
      tests[slot.position()] = NarrowedTypeCheck.of(slot.wire(), column.type()).orElse(null);
      any |= tests[slot.position()] != null;
    }
    byte[] tuples = batch.tuples();
    for (int at = 0; any && at < tuples.length; ) {
      at += TupleLayout.HEADER_BYTES;
      for (int field = 0; field < fields; field++) {
        int from = at + Integer.BYTES;
        at = TupleLayout.fieldEnd(tuples, at);
        NarrowedTypeCheck test = tests[field];
        if (test != null && at > from && test.wouldRound(tuples, from, at)) {
          throw new RoundedValueException(columns[field]);
        }
      }
    }
  }
}
