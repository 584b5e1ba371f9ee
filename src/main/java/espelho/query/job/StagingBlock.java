package espelho.query.job;

import espelho.model.EspelhoException;

/**
 * The record of an extraction job: a block of encoded rows, the end of a key range, or a failure.
 *
 * @param read the index of its {@link TableRead} in the plan
 * @param tuples the body of a binary COPY
 * @param failure empty, or as {@link ReadCounts#encode} wrote it
 */
public record StagingBlock(
    int read, byte[] tuples, long removedNuls, boolean endsRange, String failure) {

  static StagingBlock end(int read) {
    return new StagingBlock(read, new byte[0], 0, true, "");
  }

  static StagingBlock failed(int read, EspelhoException failure) {
    return new StagingBlock(read, new byte[0], 0, false, ReadCounts.encode(failure));
  }
}
