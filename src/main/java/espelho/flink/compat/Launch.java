package espelho.flink.compat;

import java.util.List;
import org.apache.flink.client.cli.CliFrontend;
import org.apache.flink.client.deployment.application.ApplicationDispatcherBootstrap;
import org.apache.flink.client.deployment.application.DetachedApplicationRunner;
import org.apache.flink.client.program.StreamPlanEnvironment;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Who called this program's {@code main}. It decides what the program may do to the JVM. */
public enum Launch {
  /** The JVM was started for this program. */
  OWN_PROCESS,
  /** {@code flink run}, whose JVM does nothing else and ends with the program. */
  FLINK_CLIENT,
  /** Show Plan in the web UI, or {@code flink info}: the job graph is wanted, and nothing else. */
  PLAN,
  /** A session cluster's JobManager, for the web UI's Submit button or the REST API. */
  WEB_SUBMISSION,
  /** A JobManager in application mode. */
  APPLICATION,
  /** Any other program. */
  LIBRARY;

  /**
   * Flink's settings are the same for a web submission as in application mode, and say nothing of
   * who owns the JVM, so this reads the call stack. A caller that it does not know is a library's.
   */
  public static Launch detect(StreamExecutionEnvironment env, Class<?> mainClass) {
    List<String> callers =
        StackWalker.getInstance()
            .walk(frames -> frames.map(StackWalker.StackFrame::getClassName).toList());
    String outermost = callers.get(callers.size() - 1);
    if (outermost.equals(mainClass.getName())) {
      return OWN_PROCESS;
    } else if (env instanceof StreamPlanEnvironment) {
      return PLAN;
    } else if (callers.contains(DetachedApplicationRunner.class.getName())) {
      return WEB_SUBMISSION;
    } else if (callers.contains(ApplicationDispatcherBootstrap.class.getName())) {
      return APPLICATION;
    }
    return outermost.equals(CliFrontend.class.getName()) ? FLINK_CLIENT : LIBRARY;
  }
}
