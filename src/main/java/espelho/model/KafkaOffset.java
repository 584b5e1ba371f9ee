package espelho.model;

/** The position of one message in a topic. */
public record KafkaOffset(String topic, int partition, long offset) implements LogPosition {

  @Override
  public String log() {
    return topic + "/" + partition;
  }

  @Override
  public boolean isAfter(LogPosition other) {
    return offset > ((KafkaOffset) other).offset;
  }

  @Override
  public String toString() {
    return "topic " + topic + ", partition " + partition + ", offset " + offset;
  }
}
