package espelho.job;

import espelho.report.MessageReporter;
import java.util.Optional;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.datastream.DataStream;

/** Work that runs in a stream's job, beside the stream. By default there is none. */
public interface JobCompanion {
  JobCompanion NONE = new JobCompanion() {};

  /** What it does, as a sentence for the user. */
  default Optional<String> describe() {
    return Optional.empty();
  }

  /** Adds its operators after the job's last one, which emits nothing that they need. */
  default <T> void addTo(DataStream<T> last) {}

  /** Tells the user what is new. An attached client calls it about once a second, or more often. */
  default void report(JobClient job, MessageReporter reporter) {}
}
