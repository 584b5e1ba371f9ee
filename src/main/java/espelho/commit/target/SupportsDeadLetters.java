package espelho.commit.target;

/** A {@link CommitTarget} that stores rejected rows as dead letters. */
public interface SupportsDeadLetters {

  /** Counts the open dead letters: rejected rows that the target's tables still lack. */
  long countOpenDeadLetters();
}
