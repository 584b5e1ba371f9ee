package espelho.commit.target;

import espelho.commit.store.CommitRecord;

/**
 * A {@link CommitTarget} that can store the {@link CommitRecord}. These methods are called only if
 * {@link CommitTarget#inspect} reports that a record is kept.
 */
public interface SupportsCommitRecord {

  /** Stores the record unconditionally, which shuts out the writers of other epochs. */
  void fence(CommitRecord record);

  /** Stores the next revision. Fails as transient if the stored record is of another epoch. */
  void updateRecord(CommitRecord record);
}
