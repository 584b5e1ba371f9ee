package espelho.query.job;

import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** The Flink cluster on which extraction jobs run, one after another. */
public interface ExtractionHost extends AutoCloseable {
  /** The environment in which each job is defined. */
  StreamExecutionEnvironment env();

  /** Submits what has been added to {@link #env()} since the last job. */
  JobClient submit() throws Exception;

  @Override
  void close();
}
