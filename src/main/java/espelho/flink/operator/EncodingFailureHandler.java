package espelho.flink.operator;

import espelho.model.EspelhoException;
import espelho.model.TableBinding;
import espelho.state.directory.BindingsFile;
import java.io.Serializable;
import java.util.List;
import org.apache.flink.util.function.SerializableFunction;

/** Decides what a failure before the committer means, where rows are encoded for known columns. */
public interface EncodingFailureHandler extends Serializable {

  /** For a target whose columns cannot change. */
  EncodingFailureHandler FINAL = RestartSuppression::decide;

  /** What the task is to throw. */
  RuntimeException decide(Throwable failure);

  /**
   * A refused row stops the job only if the columns are still those that it was encoded for.
   *
   * @param refresh gives the tables as the target has them now
   */
  static EncodingFailureHandler unlessAltered(
      BindingsFile file, SerializableFunction<List<TableBinding>, List<TableBinding>> refresh) {
    return new Rechecked(file, refresh);
  }

  /** Called as a task starts, since another task may store newer columns while this one runs. */
  default EncodingFailureHandler forTask() {
    return this;
  }

  /** See {@link #unlessAltered}. */
  record Rechecked(
      BindingsFile file, SerializableFunction<List<TableBinding>, List<TableBinding>> refresh)
      implements EncodingFailureHandler {

    @Override
    public EncodingFailureHandler forTask() {
      return new Rechecked(new BindingsFile(file.path(), file.read()), refresh);
    }

    @Override
    public RuntimeException decide(Throwable failure) {
      if (EspelhoException.findIn(failure)
          .filter(found -> found.kind() == EspelhoException.Kind.BAD_RECORD)
          .isEmpty()) {
        return RestartSuppression.decide(failure);
      }
      try {
        TargetColumnMonitor.rereadIfChanged(file, file.submitted(), columnsNow());
        return RestartSuppression.decide(failure);
      } catch (EspelhoException altered) {
        return RestartSuppression.decide(altered);
      }
    }

    /** If the target cannot be asked, the refusal stands: restarting could hide it for ever. */
    private List<TableBinding> columnsNow() {
      try {
        return refresh.apply(file.submitted());
      } catch (EspelhoException unreachable) {
        return file.submitted();
      }
    }
  }
}
