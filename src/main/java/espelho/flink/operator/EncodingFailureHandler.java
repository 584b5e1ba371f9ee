package espelho.flink.operator;

import espelho.flink.compat.RestartSuppression;
import espelho.model.EspelhoException;
import espelho.model.TableBinding;
import espelho.state.directory.TableBindingsFile;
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
  EncodingFailureHandler FIXED_COLUMNS = RestartSuppression::classify;

  /** Returns the exception that the task should throw. */
  RuntimeException classify(Throwable failure);

  /** Fixes the columns to compare with as a task starts: another task may store newer ones. */
  default EncodingFailureHandler forTask() {
    return this;
  }

  /**
   * Stops the job for a rejected row only if the target's columns are still those that the row was
   * encoded for. Otherwise it stores the new columns and restarts the job.
   *
   * @param refresh reads the tables' current columns from the target
   */
  record ColumnRecheck(
      TableBindingsFile file, SerializableFunction<List<TableBinding>, List<TableBinding>> refresh)
      implements EncodingFailureHandler {

    @Override
    public EncodingFailureHandler forTask() {
      return new ColumnRecheck(new TableBindingsFile(file.path(), file.read()), refresh);
    }

    @Override
    public RuntimeException classify(Throwable failure) {
      if (EspelhoException.findIn(failure)
          .filter(found -> found.kind() == EspelhoException.Kind.BAD_RECORD)
          .isEmpty()) {
        return RestartSuppression.classify(failure);
      }
      try {
        TargetColumnMonitor.restartIfChanged(file, file.submitted(), currentColumns());
        return RestartSuppression.classify(failure);
      } catch (EspelhoException altered) {
        return RestartSuppression.classify(altered);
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
