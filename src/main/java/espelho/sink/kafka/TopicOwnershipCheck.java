package espelho.sink.kafka;

import espelho.commit.store.ReplicaState;
import espelho.connector.kafka.KafkaClusterInspector;
import espelho.model.EspelhoException;
import espelho.model.WriteCounts;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.TopicDescription;
import org.jspecify.annotations.Nullable;

/** Decides whether a publisher may resume in a topic: on the client, then in the committer. */
final class TopicOwnershipCheck {

  private TopicOwnershipCheck() {}

  static void requireSameTopic(PublishedTopicIdentity identity, TopicDescription topic) {
    if (!identity.topicId().equals(KafkaClusterInspector.idOf(topic))) {
      throw lost(
          "Topic %s is not the one that this pipeline has published to: it was deleted and created again, or this is another cluster. Change group_id_suffix to publish a whole load to it, here and in each pipeline that reads it."
              .formatted(identity.topic()));
    }
  }

  /**
   * Stands in for the topic's id where the brokers give none. Only the publisher writes to the
   * topic, so one that was created again stays empty until the next commit.
   */
  static void requireNotEmptied(
      PublishedTopicIdentity identity, ReplicaState replica, TargetTopicInspector topic) {
    if (!identity.hasTopicId()
        && replica.tables().values().stream()
            .anyMatch(table -> !table.written().equals(WriteCounts.NOTHING))
        && !topic.hasBeenWritten()) {
      throw lost(
          "Topic %s is empty, though this pipeline has published to it: it was deleted and created again, or this is another cluster. Change group_id_suffix to publish a whole load to it, here and in each pipeline that reads it."
              .formatted(identity.topic()));
    }
  }

  /**
   * Checks the topic's receipt against the marker, and returns the receipt to resume from.
   *
   * @param replica null for a suffix that has not begun
   * @param trusted the user accepts that a commit in doubt may be published twice
   */
  static TransactionReceipt checkReceipt(
      PublishedTopicIdentity identity,
      @Nullable ReplicaState replica,
      TargetTopicInspector topic,
      boolean trusted) {
    if (replica == null) {
      if (topic.hasBeenWritten()) {
        throw lost(
            "Topic %s already holds messages, so a snapshot cannot be published to it: a load row never overwrites, and nothing would remove the rows deleted since. To resume, go back to the name, group_id_suffix and state_dir that wrote them. To start over: %s"
                .formatted(identity.topic(), PublishedTopicIdentity.START_OVER));
      }
      return TransactionReceipt.first(identity.id());
    }
    requireNotEmptied(identity, replica, topic);
    TransactionReceipt receipt = topic.receipt().orElse(null);
    if (receipt == null) {
      if (isInDoubt(replica) && !trusted) {
        throw lost(
            "The last commit to topic %s was cut short, and the consumer group that says whether it is in has expired or was deleted. Run once with --trust-target to publish it again: its messages may then be there twice, and readers end with the same rows."
                .formatted(identity.topic()));
      }
      return TransactionReceipt.first(identity.id());
    }
    if (!receipt.publisherId().equals(identity.id())) {
      throw lost(
          "Another pipeline has published to topic %s since this one did. %s"
              .formatted(identity.topic(), PublishedTopicIdentity.START_OVER));
    }
    if (receipt.isAheadOf(replica)) {
      throw lost(
          "Topic %s has changes that state_dir has no record of, as if state_dir came from a backup. Put the current state_dir back, or start over: %s"
              .formatted(identity.topic(), PublishedTopicIdentity.START_OVER));
    }
    return receipt;
  }

  private static boolean isInDoubt(ReplicaState replica) {
    return replica.progress().isInDoubt()
        || replica.tables().values().stream()
            .flatMap(table -> Stream.ofNullable(table.carried()))
            .anyMatch(
                carried -> !carried.applied().max(replica.applied()).covers(carried.attempted()));
  }

  private static EspelhoException lost(String message) {
    return new EspelhoException(EspelhoException.Kind.LOST_POSITION, message);
  }
}
