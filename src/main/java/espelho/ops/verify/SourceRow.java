package espelho.ops.verify;

import espelho.model.Change;
import espelho.model.EspelhoException;
import espelho.model.Op;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A source row, encoded as the job would write it.
 *
 * @param change only the key if the row was rejected, and null if the key was too
 * @param rejection why the target cannot store the row
 */
record SourceRow(@Nullable Change change, @Nullable String rejection) {

  /** Encodes the whole row or, if that is rejected, its key. */
  static SourceRow of(Function<Op, Change> encoder) {
    SourceRow whole = attempt(encoder, Op.READ);
    return whole.rejection == null
        ? whole
        : new SourceRow(attempt(encoder, Op.DELETE).change, whole.rejection);
  }

  static SourceRow attempt(Function<Op, Change> encoder, Op op) {
    try {
      return new SourceRow(encoder.apply(op), null);
    } catch (EspelhoException e) {
      if (e.kind() != EspelhoException.Kind.BAD_RECORD) {
        throw e;
      }
      return new SourceRow(null, e.getMessage());
    }
  }

  Change requireChange() {
    return Objects.requireNonNull(change);
  }
}
