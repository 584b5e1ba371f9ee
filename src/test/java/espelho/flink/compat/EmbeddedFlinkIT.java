package espelho.flink.compat;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import espelho.model.EspelhoException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.RestartStrategyOptions;
import org.apache.flink.configuration.StateBackendOptions;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.runtime.state.storage.FileSystemCheckpointStorage;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.operators.AbstractStreamOperatorFactory;
import org.apache.flink.streaming.api.operators.OneInputStreamOperatorFactory;
import org.apache.flink.streaming.api.operators.StreamMap;
import org.apache.flink.streaming.api.operators.StreamOperator;
import org.apache.flink.streaming.api.operators.StreamOperatorParameters;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The classes of this package that only a running Flink can test. All share one cluster. */
@Timeout(60)
class EmbeddedFlinkIT {

  private static final EmbeddedFlink FLINK = new EmbeddedFlink(2);

  private final StreamExecutionEnvironment env = newEnvironment();

  private static StreamExecutionEnvironment newEnvironment() {
    Configuration settings = new Configuration();
    settings.set(RestartStrategyOptions.RESTART_STRATEGY, "fixed-delay");
    settings.set(RestartStrategyOptions.RESTART_STRATEGY_FIXED_DELAY_DELAY, Duration.ofHours(1));
    return StreamExecutionEnvironment.createLocalEnvironment(1, settings);
  }

  @BeforeAll
  static void start() throws Exception {
    StreamExecutionEnvironment env = newEnvironment();
    env.fromSequence(1, 1).map(number -> number);
    FLINK.submit(env).getJobExecutionResult().get();
  }

  @AfterAll
  static void stop() {
    FLINK.close();
  }

  @Test
  void theRestApiRefusesOtherOrigins() throws Exception {
    URI own = FLINK.restAddress();
    assertThat(own).hasHost("127.0.0.1");
    // Flink answers 503 until it has elected its leader.
    await().untilAsserted(() -> assertThat(status(own, own.toString())).isEqualTo(200));
    assertThat(status(own, "https://other.example")).isEqualTo(403);
  }

  @Test
  void aPermanentFailureEndsTheJobAndKeepsItsMessage() throws Exception {
    JobClient job = submitFailing(new EspelhoException(EspelhoException.Kind.BAD_RECORD, "Why."));

    Throwable failure = failureOf(job);

    assertThat(JobFailures.explanation(failure)).hasValue("Why.");
    assertThat(JobFailures.isCancellation(failure)).isFalse();
    assertThat(FLINK.lastRestart(job.getJobID())).isEmpty();
  }

  @Test
  void aTransientFailureRestartsTheJobUntilItIsCancelled() throws Exception {
    JobClient job = submitFailing(new EspelhoException(EspelhoException.Kind.TRANSIENT, "Why."));

    Throwable cause = awaitRestart(job);

    assertThat(JobFailures.explanation(cause)).hasValue("Why.");
    assertThat(JobFailures.isCrash(cause)).isFalse();
    job.cancel().get();
    assertThat(JobFailures.isCancellation(failureOf(job))).isTrue();
  }

  @Test
  void anErrorInATaskIsACrash() throws Exception {
    JobClient job = submitFailing(new LinkageError());

    Throwable cause = awaitRestart(job);

    assertThat(JobFailures.isCrash(cause)).isTrue();
    assertThat(JobFailures.explanation(cause)).isEmpty();
    job.cancel().get();
  }

  @Test
  void anOperatorCanTriggerACheckpointAheadOfTheInterval() throws Exception {
    env.enableCheckpointing(Duration.ofDays(365).toMillis());
    DataStream<Long> endless = env.fromSequence(0, Long.MAX_VALUE);
    endless.transform("requester", Types.LONG, new CheckpointRequester());

    JobClient job = FLINK.submit(env);

    try {
      assertThat(JobFailures.explanation(awaitRestart(job))).hasValue("Checkpointed.");
    } finally {
      job.cancel().get();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"hashmap", "rocksdb"})
  void aSnapshotsMetadataNamesItsStatesAndEveryFile(String backend, @TempDir Path directory)
      throws Exception {
    Configuration settings = new Configuration();
    settings.set(StateBackendOptions.STATE_BACKEND, backend);
    settings.set(CheckpointingOptions.INCREMENTAL_CHECKPOINTS, true);
    env.configure(settings);
    // With a threshold of 0, no state is inlined in the metadata.
    env.getCheckpointConfig()
        .setCheckpointStorage(new FileSystemCheckpointStorage(directory.toUri(), 0));
    env.fromSequence(0, Long.MAX_VALUE).keyBy(number -> number % 2, Types.LONG).reduce(Math::max);
    JobClient job = FLINK.submit(env);
    Path savepoint;
    try {
      // Flink declines a savepoint until every task is running.
      savepoint =
          await()
              .atMost(Duration.ofSeconds(30))
              .ignoreExceptions()
              .until(
                  () ->
                      Path.of(
                          URI.create(
                              job.triggerSavepoint(directory.toString(), SavepointFormatType.NATIVE)
                                  .get())),
                  Files::exists);
    } finally {
      job.cancel().get();
    }

    CheckpointMetadataFile metadata = CheckpointMetadataFile.read(savepoint.toString());

    assertThat(metadata.operatorStateNames()).containsExactly("SourceReaderState");
    try (Stream<Path> files = Files.list(savepoint)) {
      List<String> onDisk =
          files
              .filter(file -> !file.endsWith("_metadata"))
              .map(file -> file + " " + file.toFile().length())
              .toList();
      assertThat(metadata.stateFiles())
          .hasSizeGreaterThan(1)
          .map(file -> file.path().getPath() + " " + file.bytes())
          .containsExactlyInAnyOrderElementsOf(onDisk);
    }
  }

  /** Requests checkpoints, and reports the first that completes by failing. */
  private static final class CheckpointRequester extends AbstractStreamOperatorFactory<Long>
      implements OneInputStreamOperatorFactory<Long, Long>,
          EarlyCheckpointCoordinator.OperatorFactory<Long> {

    @Override
    @SuppressWarnings("unchecked")
    public <T extends StreamOperator<Long>> T createStreamOperator(
        StreamOperatorParameters<Long> parameters) {
      Runnable trigger = checkpointTrigger(parameters);
      StreamMap<Long, Long> operator =
          new StreamMap<>(
              number -> {
                // Repeated, since Flink declines a request until every task is running.
                if (number % 100_000 == 0) {
                  trigger.run();
                }
                return number;
              }) {
            @Override
            public void notifyCheckpointComplete(long checkpointId) {
              throw new EspelhoException(EspelhoException.Kind.TRANSIENT, "Checkpointed.");
            }
          };
      operator.setProcessingTimeService(parameters.getProcessingTimeService());
      operator.setup(
          parameters.getContainingTask(), parameters.getStreamConfig(), parameters.getOutput());
      return (T) operator;
    }

    @Override
    @SuppressWarnings("rawtypes") // Flink declares it so.
    public Class<? extends StreamOperator> getStreamOperatorClass(ClassLoader loader) {
      return StreamMap.class;
    }
  }

  private JobClient submitFailing(Throwable failure) throws Exception {
    env.fromSequence(1, 1)
        .<Long>map(
            number -> {
              throw RestartSuppression.classify(failure);
            },
            Types.LONG);
    return FLINK.submit(env);
  }

  private static Throwable awaitRestart(JobClient job) {
    return await()
        .atMost(Duration.ofSeconds(30))
        .until(() -> FLINK.lastRestart(job.getJobID()), Optional::isPresent)
        .orElseThrow()
        .cause();
  }

  private static Throwable failureOf(JobClient job) throws Exception {
    return job.getJobExecutionResult().handle((result, failure) -> failure).get();
  }

  private static int status(URI server, String origin) throws Exception {
    HttpRequest request =
        HttpRequest.newBuilder(server.resolve("/config")).header("Origin", origin).build();
    return HttpClient.newHttpClient()
        .send(request, HttpResponse.BodyHandlers.discarding())
        .statusCode();
  }
}
