package espelho.commit.store;

import java.util.Locale;

/** A table's life under one suffix. It only moves forward. */
public enum TablePhase {
  /** Not yet emptied. */
  WAITING,
  LOADING,
  /** Its rows are loaded, and the changes made meanwhile are not all applied. */
  CATCHING_UP,
  STREAMING;

  public String label() {
    return name().toLowerCase(Locale.ROOT).replace('_', ' ');
  }
}
