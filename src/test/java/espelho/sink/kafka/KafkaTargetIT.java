package espelho.sink.kafka;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import espelho.commit.CommitProtocol;
import espelho.commit.CommittableBuilder;
import espelho.commit.CommitterState;
import espelho.commit.InMemoryStateStore;
import espelho.commit.resume.JobSubmission;
import espelho.commit.resume.ResumeRequest;
import espelho.commit.resume.TableLoadRequest;
import espelho.commit.store.Marker;
import espelho.commit.store.MarkerStore;
import espelho.commit.store.RestorePointLocations;
import espelho.config.KafkaTargetSettings;
import espelho.config.SecretText;
import espelho.encode.FlatMessageEncoder;
import espelho.encode.RowEncoder;
import espelho.flink.operator.StreamMessage;
import espelho.lab.kafka.KafkaBroker;
import espelho.lab.kafka.TestTopic;
import espelho.model.Change;
import espelho.model.ColumnNameRules;
import espelho.model.EspelhoException;
import espelho.model.LoadPlan;
import espelho.model.LogPositions;
import espelho.model.Lsn;
import espelho.model.Op;
import espelho.model.SourcePosition;
import espelho.model.TableBinding;
import espelho.model.TableName;
import espelho.model.TargetColumn;
import espelho.model.WriteCounts;
import java.time.Clock;
import java.time.Duration;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.api.common.functions.util.ListCollector;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.TransactionState;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** The commit protocol over a real broker, driven by hand through crashes. */
class KafkaTargetIT {
  private static final TableName ITEM = new TableName("dbo", "item");
  private static final TargetColumn ID =
      new TargetColumn(1, "id", FlatMessageEncoder.FIELD, false, false, false);
  private static final TableBinding BINDING =
      new TableBinding(ITEM, ITEM, List.of(ID), List.of(ID), ColumnNameRules.AS_IS);

  private final TestTopic topic = KafkaBroker.shared().createTopic(1);
  private final Admin admin = KafkaBroker.shared().admin();
  private final String group = "espelho-publisher-" + topic.name();
  private final Map<String, SecretText> properties =
      new HashMap<>(
          Map.of(
              "session.timeout.ms",
              new SecretText("600"),
              "retry.backoff.ms",
              new SecretText("10")));
  private final List<KafkaTarget> targets = new ArrayList<>();
  private final List<String> retried = new ArrayList<>();
  private final InMemoryStateStore stateDir = new InMemoryStateStore();
  private final MarkerStore markers = stateDir.markers();
  private boolean trusted;

  @AfterEach
  void release() {
    targets.forEach(KafkaTarget::release);
  }

  @Test
  void nothingIsSentBeforeItsCheckpointIsCompleteAndACrashThenLosesNothing() {
    CommitterState checkpoint = start(null).prepareCommit(1, loading(1, 2));
    assertThat(topic.endOffset(0)).isZero();

    restart(checkpoint);
    restart(checkpoint);

    assertThat(published()).containsExactly("r1", "r2");
  }

  @Test
  void aTransactionThatCommittedUnknownToTheMarkerIsNotRepeated() {
    CommitProtocol first = start(null);
    CommitProtocol second = restart(dieAfterCommitting(first, 1, loading(1)));
    CommitProtocol third = restart(dieAfterCommitting(second, 2, changing(2, 3)));

    assertThat(published()).containsExactly("r1", "c2", "c3");
    assertThat(third.replica().orElseThrow().tables().get(ITEM).written())
        .isEqualTo(new WriteCounts(1, 0, 2, 0));
  }

  @Test
  void stateOlderThanACommitInDoubtRepeatsNoChange() {
    CommitProtocol first = start(null);
    commit(first, 1, loading(1));
    commit(first, 2, changing(2));
    CommitterState savepoint = first.prepareCommit(3, new CommittableBuilder());
    commit(first, 4, changing(3));
    dieAfterCommitting(first, 5, changing(4, 5));

    CommitProtocol second = restart(savepoint);
    commit(second, 4, changing(3, 4));
    commit(second, 5, changing(5, 6));

    assertThat(published()).containsExactly("r1", "c2", "c3", "c4", "c5", "c6");
  }

  @Test
  void aTransactionThatTimesOutIsMadeAgainFromTheCheckpoint() {
    properties.put("transaction.timeout.ms", new SecretText("1000"));
    properties.put("interceptor.classes", new SecretText(BeforeSendInterceptor.class.getName()));
    CommitProtocol protocol = start(null);
    BeforeSendInterceptor.STEPS.add(() -> {});
    BeforeSendInterceptor.STEPS.add(
        () ->
            await()
                .until(
                    () ->
                        topic.endOffset(0) > 0
                            && admin
                                    .describeTransactions(List.of(group))
                                    .description(group)
                                    .get()
                                    .state()
                                == TransactionState.COMPLETE_ABORT));

    commit(protocol, 1, loading(1, 2));

    assertThat(retried).anyMatch(why -> why.contains("transaction.timeout.ms"));
    assertThat(published()).containsExactly("r1", "r2");
  }

  @Test
  void aCommitInDoubtWhoseReceiptIsGoneStopsTheJobUntilTheUserAcceptsARepeat() throws Exception {
    CommitterState checkpoint = dieAfterCommitting(start(null), 1, loading(1));
    release();
    await()
        .ignoreExceptions()
        .until(() -> admin.deleteConsumerGroups(List.of(group)).all().get() == null);

    assertStops(() -> restart(checkpoint), EspelhoException.Kind.LOST_POSITION, "--trust-target");
    trusted = true;
    restart(checkpoint);

    assertThat(published()).containsExactly("r1", "r1");
  }

  @Test
  void aMarkerFromABackupIsRefused() {
    CommitProtocol protocol = start(null);
    CommitterState old = commit(protocol, 1, loading(1));
    Marker backup = stateDir.marker;
    commit(protocol, 2, changing(2));
    stateDir.marker = backup;

    assertStops(() -> restart(old), EspelhoException.Kind.LOST_POSITION, "backup");
  }

  @Test
  void aRowOverTheTopicsLimitStopsTheJobAndIsPublishedOnceTheLimitIsRaised() {
    topic.configure("max.message.bytes", "1030");
    CommitProtocol protocol = start(null);
    CommitterState checkpoint = protocol.prepareCommit(1, loading(1));

    assertStops(
        () -> protocol.checkpointComplete(1),
        EspelhoException.Kind.BAD_RECORD,
        "max.message.bytes");
    topic.configure("max.message.bytes", "2000");
    restart(checkpoint);

    assertThat(published()).containsExactly("r1");
  }

  @Test
  void aSecondCopyIsTurnedAwayWithoutFencingTheFirst() {
    CommitProtocol first = start(null);
    await()
        .until(
            () ->
                !admin
                    .describeConsumerGroups(List.of(group))
                    .all()
                    .get()
                    .get(group)
                    .members()
                    .isEmpty());

    assertStops(() -> start(null), EspelhoException.Kind.SUPERSEDED, "Another copy");
    commit(first, 1, loading(1));

    assertThat(retried).isEmpty();
    assertThat(published()).containsExactly("r1");
  }

  @Test
  void anIdleCopyThatHasBeenTakenOverStops() {
    CommitProtocol protocol = start(null);
    commit(protocol, 1, loading(1));
    stateDir.marker = new Marker("successor", 2, List.of(), stateDir.marker.replica());

    assertStops(protocol::keepAlive, EspelhoException.Kind.SUPERSEDED, "taken over");
  }

  @Test
  void aTopicThatIsCreatedAgainStopsARunningPublisher() {
    CommitProtocol protocol = start(null);
    commit(protocol, 1, loading(1));
    topic.delete();
    KafkaBroker.shared().createTopic(topic.name(), 1, Map.of());

    assertStops(protocol::keepAlive, EspelhoException.Kind.LOST_POSITION, "created again");
  }

  private CommitProtocol restart(CommitterState state) {
    release();
    return start(state);
  }

  private CommitProtocol start(CommitterState state) {
    KafkaTargetSettings settings =
        new KafkaTargetSettings(
            KafkaBroker.shared().bootstrapServers(), topic.name(), properties, false);
    String topicId;
    try (TargetTopicInspector view =
        new TargetTopicInspector(new PublisherClientFactory(settings))) {
      topicId = TargetTopicInspector.idOf(view.describe());
    }
    String owner = "owner-" + targets.size();
    JobSubmission submission =
        new JobSubmission(
            new ResumeRequest(
                "test",
                "1",
                "",
                Map.of(ITEM, new TableLoadRequest(ITEM, LoadPlan.DEFAULT)),
                true,
                trusted ? ResumeRequest.Trust.TARGET : ResumeRequest.Trust.NOTHING),
            0,
            owner,
            markers.read().map(Marker::owner).orElse(null),
            Set.of(),
            new PublishedTopicIdentity("publication", topic.name(), topicId, 1, Map.of())
                .toEntries(),
            trusted ? KafkaTarget.POSITION : null);
    KafkaTarget target = new KafkaTarget(settings, submission, markers);
    targets.add(target);
    CommitProtocol protocol =
        new CommitProtocol(
            submission,
            new RestorePointLocations(owner, "job", null, null),
            target,
            stateDir,
            () -> CompletableFuture.completedFuture(LogPositions.NONE),
            (failures, cause) -> retried.add(cause.getMessage()) && failures < 5,
            Clock.systemUTC(),
            new CommitProtocol.Limits(1 << 20, 0, Duration.ZERO));
    protocol.begin(state);
    protocol.checkpointComplete(CommitProtocol.RESTORED);
    return protocol;
  }

  private static CommitterState commit(
      CommitProtocol protocol, long checkpoint, CommittableBuilder arrived) {
    CommitterState state = protocol.prepareCommit(checkpoint, arrived);
    protocol.checkpointComplete(checkpoint);
    return state;
  }

  private CommitterState dieAfterCommitting(
      CommitProtocol protocol, long checkpoint, CommittableBuilder arrived) {
    CommitterState state = protocol.prepareCommit(checkpoint, arrived);
    stateDir.beforeWrite =
        next -> {
          if (next.replica().hasCommits() && !next.replica().progress().isInDoubt()) {
            stateDir.beforeWrite = any -> {};
            throw new IllegalStateException("killed");
          }
        };
    assertThatThrownBy(() -> protocol.checkpointComplete(checkpoint)).hasMessage("killed");
    return state;
  }

  private static CommittableBuilder loading(int... ids) {
    CommittableBuilder commit = new CommittableBuilder();
    commit.emptyTable(ITEM);
    Arrays.stream(ids).forEach(id -> add(commit, Op.READ, id, SourcePosition.SNAPSHOT));
    return commit;
  }

  /** Each id is inserted by a transaction of its own, with that number. */
  private static CommittableBuilder changing(int... ids) {
    CommittableBuilder commit = new CommittableBuilder();
    for (int id : ids) {
      add(commit, Op.CREATE, id, new Lsn(1, id));
      commit.advanceTo(LogPositions.of(List.of(new Lsn(1, id))), 0);
    }
    return commit;
  }

  private static void add(CommittableBuilder commit, Op op, int id, SourcePosition position) {
    Change change =
        RowEncoder.of(BINDING, ZoneOffset.UTC)
            .encodeValues(op, List.of("id"), new Object[] {id}, position, 0);
    List<StreamMessage> packed = new ArrayList<>();
    new MessageBatchFunction()
        .flatMap(new StreamMessage.ChangeBlock(ITEM, List.of(change)), new ListCollector<>(packed));
    packed.forEach(message -> commit.add(((StreamMessage.ReadyBatch) message).batch()));
  }

  private List<String> published() {
    return ConsumedMessage.in(topic).stream()
        .map(message -> message.headers().get("op") + message.key().replaceAll("\\D", ""))
        .toList();
  }

  private static void assertStops(Runnable step, EspelhoException.Kind kind, String saying) {
    assertThatThrownBy(step::run)
        .hasMessageContaining(saying)
        .isInstanceOfSatisfying(
            EspelhoException.class, stop -> assertThat(stop.kind()).isEqualTo(kind));
  }
}
