package espelho.query.job;

import espelho.model.EspelhoException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;

/** The result of one {@link TableRead}. It comes back in accumulators of JDK types. */
public record ReadCounts(long rows, long removedNuls, Optional<EspelhoException> failure) {
  static final String ROWS = "rows of read ";
  static final String REMOVED_NULS = "NUL characters removed from read ";
  static final String RANGES = "ranges of read ";
  static final String FAILURES = "failures of read ";

  /** The counts of each of the plan's reads. */
  static List<ReadCounts> of(Map<String, Object> accumulators, ExtractionPlan plan) {
    return IntStream.range(0, plan.reads().size())
        .mapToObj(read -> of(accumulators, read, plan.reads().get(read).ranges().size()))
        .toList();
  }

  /** A read fails unless every one of its ranges was seen to end. */
  static ReadCounts of(Map<String, Object> accumulators, int read, int ranges) {
    Optional<EspelhoException> failure =
        ((List<?>) accumulators.getOrDefault(FAILURES + read, List.of()))
            .stream().findFirst().map(text -> decode((String) text));
    if (failure.isEmpty() && count(accumulators, RANGES + read) != ranges) {
      String message = "The Flink job ended before every key range was read. Run again.";
      failure = Optional.of(new EspelhoException(EspelhoException.Kind.TRANSIENT, message));
    }
    return new ReadCounts(
        count(accumulators, ROWS + read), count(accumulators, REMOVED_NULS + read), failure);
  }

  public static ReadCounts failed(EspelhoException failure) {
    return new ReadCounts(0, 0, Optional.of(failure));
  }

  static long count(Map<String, Object> accumulators, String name) {
    return (Long) accumulators.getOrDefault(name, 0L);
  }

  static String encode(EspelhoException failure) {
    return failure.kind() + " " + failure.getMessage();
  }

  private static EspelhoException decode(String text) {
    int space = text.indexOf(' ');
    return new EspelhoException(
        EspelhoException.Kind.valueOf(text.substring(0, space)), text.substring(space + 1));
  }
}
