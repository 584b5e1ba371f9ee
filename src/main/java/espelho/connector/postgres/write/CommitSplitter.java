package espelho.connector.postgres.write;

import static java.util.Objects.requireNonNull;

import espelho.model.Batch;
import espelho.model.TableName;
import espelho.model.TupleLayout;
import java.io.ByteArrayOutputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Cuts one step's batches, in the order of table and key, into parts of about equal work. A key's
 * delete and upsert go to the same part. Ranges, unlike hashes, keep the sessions on different
 * pages of the table and its key's index.
 */
final class CommitSplitter {
  /** Writing a row costs about as much as this many bytes of its values. */
  private static final long ROW_WORK = 800;

  /** About 2,500 narrow rows or 2 MB. A smaller part gains too little to give up atomicity for. */
  private static final long MIN_PART_WORK = 2_000_000;

  /** A batch's keys are sampled at about this many places, to find where to cut. */
  private static final int SAMPLES_PER_BATCH = 64;

  private record Sample(byte[] key, long work) {}

  private final Map<TableName, List<Batch>> divisible;
  private final List<Batch> withRecord;
  private final Function<Batch, int[]> keyFields;

  /**
   * @param isDivisible tests a table's batches. Those of the other tables all go to the first part
   * @param keyFields the indexes of a batch's key fields, in one order for all of its table's
   *     shapes
   */
  CommitSplitter(
      List<Batch> step, Predicate<List<Batch>> isDivisible, Function<Batch, int[]> keyFields) {
    this.keyFields = keyFields;
    divisible =
        step.stream()
            .collect(Collectors.groupingBy(Batch::table, TreeMap::new, Collectors.toList()));
    divisible.values().removeIf(isDivisible.negate());
    withRecord = step.stream().filter(batch -> !divisible.containsKey(batch.table())).toList();
  }

  /** The most parts that are worth a transaction each; at least one. */
  int usefulParts() {
    long firstPart = Math.max(work(withRecord), MIN_PART_WORK);
    return 1 + (int) (Math.max(0, totalWork() - firstPart) / MIN_PART_WORK);
  }

  /** Returns this many parts, at least two. One huge row can leave some of them empty. */
  List<List<Batch>> split(int count) {
    List<List<Batch>> parts = Stream.<List<Batch>>generate(ArrayList::new).limit(count).toList();
    parts.get(0).addAll(withRecord);
    long firstShare = Math.max(work(withRecord), totalWork() / count);
    double otherShare = (double) (totalWork() - firstShare) / (count - 1);
    long assigned = work(withRecord);
    for (List<Batch> table : divisible.values()) {
      NavigableMap<byte[], Integer> partFrom = new TreeMap<>(Arrays::compareUnsigned);
      for (Sample sample : samples(table)) {
        long beyondFirst = assigned + sample.work / 2 - firstShare;
        int part = beyondFirst < 0 ? 0 : Math.min(count - 1, 1 + (int) (beyondFirst / otherShare));
        if (!partFrom.containsValue(part)) {
          partFrom.put(partFrom.isEmpty() ? new byte[0] : sample.key, part);
        }
        assigned += sample.work;
      }
      table.forEach(batch -> distribute(batch, partFrom, parts));
    }
    return parts;
  }

  private void distribute(
      Batch batch, NavigableMap<byte[], Integer> partFrom, List<List<Batch>> parts) {
    int[] partOfRow =
        keys(batch, 1).stream()
            .mapToInt(key -> requireNonNull(partFrom.floorEntry(key)).getValue())
            .toArray();
    int[] used = IntStream.of(partOfRow).distinct().toArray();
    for (int part : used) {
      parts.get(part).add(used.length == 1 ? batch : batch.select(row -> partOfRow[row] == part));
    }
  }

  private List<Sample> samples(List<Batch> table) {
    List<Sample> samples = new ArrayList<>();
    for (Batch batch : table) {
      List<byte[]> keys = keys(batch, Math.max(1, batch.rows() / SAMPLES_PER_BATCH));
      keys.forEach(key -> samples.add(new Sample(key, work(List.of(batch)) / keys.size())));
    }
    samples.sort(Comparator.comparing(Sample::key, Arrays::compareUnsigned));
    return samples;
  }

  /**
   * The key's bytes in every nth row. Equal keys can differ in these, as in citext, and then land
   * in two parts. That costs time and no more: see {@link SplitCommit}.
   */
  private List<byte[]> keys(Batch batch, int every) {
    int[] wanted = keyFields.apply(batch);
    byte[] tuples = batch.tuples();
    int[] starts = new int[batch.shape().size()];
    ByteArrayOutputStream key = new ByteArrayOutputStream();
    List<byte[]> keys = new ArrayList<>();
    for (int row = 0, at = 0; row < batch.rows(); row++) {
      at += TupleLayout.HEADER_BYTES;
      for (int field = 0; field < starts.length; field++) {
        starts[field] = at;
        at = TupleLayout.fieldEnd(tuples, at);
      }
      if (row % every == 0) {
        key.reset();
        for (int field : wanted) {
          int from = starts[field] + Integer.BYTES;
          key.write(tuples, from, TupleLayout.fieldEnd(tuples, starts[field]) - from);
        }
        keys.add(key.toByteArray());
      }
    }
    return keys;
  }

  private long totalWork() {
    return work(withRecord) + divisible.values().stream().mapToLong(CommitSplitter::work).sum();
  }

  private static long work(List<Batch> batches) {
    return batches.stream().mapToLong(it -> it.rows() * ROW_WORK + it.tuples().length).sum();
  }
}
