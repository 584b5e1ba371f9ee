package espelho.sink.kafka;

import static java.util.Objects.requireNonNull;

import espelho.commit.BlockedRowWait;
import espelho.commit.CommitTarget;
import espelho.commit.resume.JobSubmission;
import espelho.commit.resume.TargetState;
import espelho.commit.store.MarkerStore;
import espelho.commit.store.ReplicaState;
import espelho.commit.store.ServerPosition;
import espelho.config.KafkaTargetSettings;
import espelho.model.Batch;
import espelho.model.EspelhoException;
import espelho.model.TableName;
import espelho.model.WriteCounts;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A topic as the committer's target. Messages wait in the checkpoint, and a Kafka transaction is
 * opened only once that is complete; so one that is lost or times out is simply made again. The
 * {@link TransactionReceipt} keeps one that did commit from being made twice.
 */
public final class KafkaTarget implements CommitTarget {

  /** A topic has no such position. Its identity is in the {@link PublishedTopicIdentity}. */
  static final ServerPosition POSITION = new ServerPosition("Kafka", "(a topic)", 0, 0, 0);

  private final PublisherClients clients;
  private final JobSubmission submission;
  private final PublishedTopicIdentity publication;
  private final MarkerStore markers;

  private @Nullable TargetTopicInspector topic;
  private @Nullable GroupMembership membership;
  private @Nullable TransactionReceipt receipt;
  private volatile @Nullable TransactionalProducer transactions;
  private volatile boolean aborted;

  /** The marker tells which commit is being attempted. */
  public KafkaTarget(KafkaTargetSettings settings, JobSubmission submission, MarkerStore markers) {
    clients = new PublisherClients(settings);
    this.submission = submission;
    this.markers = markers;
    publication = PublishedTopicIdentity.in(submission.sourceIdentity()).orElseThrow();
  }

  @Override
  public void acquire(String owner) {
    release();
    requireNotAborted();
    String member = "espelho-" + submission.pipeline() + "-" + owner;
    TargetTopicInspector view = new TargetTopicInspector(clients);
    topic = view;
    TopicOwnershipCheck.requireSameTopic(publication, TargetTopicInspector.idOf(view.describe()));
    Optional<String> rival = view.rival(member);
    if (rival.isPresent()) {
      throw new EspelhoException(
          EspelhoException.Kind.SUPERSEDED,
          "Another copy is publishing to topic "
              + publication.topic()
              + " ("
              + rival.get()
              + "). Stop it first: only one copy may write.");
    }
    membership = new GroupMembership(clients, member);
    TransactionalProducer producer =
        new TransactionalProducer(
            clients, publication, submission.tables(), view.maxMessageBytes());
    transactions = producer;
    producer.fence();
    TransactionReceipt found =
        TopicOwnershipCheck.of(publication, replica().orElse(null), view, isTrusted(owner));
    if (found.commitId().isEmpty()) {
      // From here on, a receipt that is missing has been lost.
      producer.commit(Stream.empty(), found);
    }
    receipt = found;
  }

  @Override
  public ServerPosition position() {
    requireNotAborted();
    requireNonNull(membership).check();
    // A copy that wakes rejoins the group, and would not meet the fence until it had something to
    // send.
    if (markers.read().filter(submission::isSupersededIn).isPresent()) {
      throw new EspelhoException(
          EspelhoException.Kind.SUPERSEDED,
          "Another copy has taken over topic "
              + publication.topic()
              + ", so this one has stopped. If that copy should not run, stop it and submit the pipeline again.");
    }
    // A producer would go on into a topic that has only the name of the old one.
    TopicOwnershipCheck.requireSameTopic(
        publication, TargetTopicInspector.idOf(requireNonNull(topic).describe()));
    return POSITION;
  }

  @Override
  public TargetState inspect() {
    return TargetState.of(position());
  }

  @Override
  public Outcome load(List<Batch> batches, BlockedRowWait wait) {
    return new Outcome(send(batches, false), Map.of());
  }

  @Override
  public Outcome apply(List<List<Batch>> steps, BlockedRowWait wait, Recorder recorder) {
    Outcome outcome =
        new Outcome(send(steps.stream().flatMap(List::stream).toList(), true), Map.of());
    // The receipt does the commit record's job here.
    recorder.recordFor(outcome);
    return outcome;
  }

  @Override
  public void release() {
    // An interrupted thread could neither abort its transaction nor leave the group.
    boolean interrupted = Thread.interrupted();
    if (transactions != null) {
      transactions.close();
    }
    if (membership != null) {
      membership.close();
    }
    if (topic != null) {
      topic.close();
    }
    transactions = null;
    membership = null;
    topic = null;
    receipt = null;
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  /** The committer then interrupts its thread, which ends any wait for Kafka. */
  @Override
  public void abort() {
    aborted = true;
  }

  private Map<TableName, WriteCounts> send(List<Batch> batches, boolean withChanges) {
    requireNotAborted();
    TransactionReceipt last = requireNonNull(receipt);
    ReplicaState replica =
        replica()
            .orElseThrow(
                () ->
                    new EspelhoException(
                        EspelhoException.Kind.TRANSIENT, "The marker in state_dir is gone."));
    TransactionReceipt next = last.next(replica, withChanges);
    if (!last.covers(next)) {
      requireNonNull(transactions)
          .commit(
              batches.stream()
                  .flatMap(batch -> MessageEnvelope.in(batch).stream())
                  .filter(message -> !last.covers(message.position())),
              next);
      receipt = next;
    }
    // The marker counts a commit only now, even if an earlier attempt published it.
    Map<TableName, WriteCounts> written = new HashMap<>();
    batches.forEach(batch -> written.merge(batch.table(), count(batch), WriteCounts::plus));
    return written;
  }

  private static WriteCounts count(Batch batch) {
    if (batch.kind() == Batch.Kind.LOAD) {
      return new WriteCounts(batch.rows(), 0, 0, 0);
    }
    long deletes =
        MessageEnvelope.in(batch).stream().filter(message -> message.row().value() == null).count();
    return new WriteCounts(0, 0, batch.rows() - deletes, deletes);
  }

  /** The user's word holds for the takeover alone. */
  private boolean isTrusted(String owner) {
    return submission.trustedServer() != null
        && markers.read().filter(marker -> marker.owner().equals(owner)).isEmpty();
  }

  private Optional<ReplicaState> replica() {
    return markers.read().flatMap(marker -> marker.replicaOf(submission.suffix()));
  }

  private void requireNotAborted() {
    if (aborted) {
      throw new EspelhoException(EspelhoException.Kind.TRANSIENT, "The job is stopping.");
    }
  }
}
