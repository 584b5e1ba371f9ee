package espelho.ops.verify;

import espelho.model.Lsn;
import espelho.model.RowKey;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** A key whose rows did not match when they were first read, which may only be lag. */
final class SuspectKey {
  final RowKey key;
  final byte[] keyTuple;

  /** What the source had when it was scanned, and in which part. */
  RowDigest source = RowDigest.ABSENT;

  int part;
  int sourceRows;

  /** What the target had when it was last read. */
  RowDigest target;

  /** The target's row is one that it may rightly have. */
  boolean matches;

  /** The source has a newer change that the job had yet to apply. */
  boolean overtaken;

  /** The job wrote the row during the comparison, so {@link #source} may be out of date. */
  boolean rewritten;

  /** Nobody knows what the target should hold until the job has come further. */
  boolean pending;

  /** The last change at the source that left the row as the target has it. */
  @Nullable Lsn matchedAt;

  SuspectKey(RowKey key, byte[] keyTuple, RowDigest target) {
    this.key = key;
    this.keyTuple = keyTuple;
    this.target = target;
  }

  static Map<RowKey, SuspectKey> byKey(List<SuspectKey> suspects) {
    return suspects.stream().collect(Collectors.toMap(suspect -> suspect.key, suspect -> suspect));
  }

  /** Takes one state that the source's row has had, in any order. */
  void see(RowDigest image, Lsn at) {
    if (image.equals(target) && (matchedAt == null || at.isAfter(matchedAt))) {
      matchedAt = at;
    }
  }

  RowDifference.Kind kind() {
    if (source.equals(RowDigest.UNFIT)) {
      return RowDifference.Kind.UNFIT;
    } else if (target.equals(RowDigest.ABSENT)) {
      return RowDifference.Kind.MISSING;
    }
    return source.equals(RowDigest.ABSENT)
        ? RowDifference.Kind.EXTRA
        : RowDifference.Kind.DIFFERENT;
  }
}
