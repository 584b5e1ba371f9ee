package espelho.flink.operator;

import espelho.flink.compat.RestartSuppression;
import espelho.model.EspelhoException;
import espelho.model.TableBinding;
import espelho.state.directory.BindingsFile;
import java.io.Serializable;
import java.util.List;
import org.apache.flink.util.function.SerializableFunction;

/**
 * Decides whether a failure in a source reader or the change buffer stops the job or restarts it. A
 * row may have been rejected only because it was encoded for target columns that have since been
 * altered.
 */
public interface EncodingFailureHandler extends Serializable {

  /** For a target whose columns cannot change: a rejected row always stops the job. */
  EncodingFailureHandler FINAL = RestartSuppression::decide;

  /** Returns the exception that the task should throw. */
  RuntimeException decide(Throwable failure);

  /**
   * Stops the job for a rejected row only if the target's columns are still those that the row was
   * encoded for. Otherwise it stores the new columns and restarts the job.
   *
   * @param refresh reads the tables' current columns from the target
   */
  static EncodingFailureHandler unlessAltered(
      BindingsFile file, SerializableFunction<List<TableBinding>, List<TableBinding>> refresh) {
    return new ColumnRecheck(file, refresh);
  }

  /**
   * Fixes the columns to compare with as a task starts, since another task may store newer ones
   * while this one runs.
   */
  default EncodingFailureHandler forTask() {
    return this;
  }

  /** See {@link #unlessAltered}. */
  record ColumnRecheck(
      BindingsFile file, SerializableFunction<List<TableBinding>, List<TableBinding>> refresh)
      implements EncodingFailureHandler {

    @Override
    public EncodingFailureHandler forTask() {
      return new ColumnRecheck(new BindingsFile(file.path(), file.read()), refresh);
    }

    @Override
    public RuntimeException decide(Throwable failure) {
      if (EspelhoException.findIn(failure)
          .filter(found -> found.kind() == EspelhoException.Kind.BAD_RECORD)
          .isEmpty()) {
        return RestartSuppression.decide(failure);
      }
      try {
        TargetColumnMonitor.rereadIfChanged(file, file.submitted(), currentColumns());
        return RestartSuppression.decide(failure);
      } catch (EspelhoException altered) {
        return RestartSuppression.decide(altered);
      }
    }

    /** If the target is unreachable, the rejection stands: restarting could hide it for ever. */
    private List<TableBinding> currentColumns() {
      try {
        return refresh.apply(file.submitted());
      } catch (EspelhoException unreachable) {
        return file.submitted();
      }
    }
  }
}
