package espelho.commit.store;

import java.io.Serializable;

/**
 * Identifies the target database, and a position in its write-ahead log.
 *
 * @param systemId the cluster's system identifier, which backups and standbys share; empty if the
 *     server withholds it
 * @param walPosition how far the write-ahead log is flushed, in bytes; 0 if the server withholds it
 * @param replayedTo where recovery ended, if the server was promoted since it last started; else 0
 */
public record TargetWalPosition(
    String systemId, String database, int timeline, long walPosition, long replayedTo)
    implements Serializable {
  public boolean isIdentified() {
    return !systemId.isEmpty();
  }

  public boolean hasHistory() {
    return walPosition != 0;
  }

  /** A withheld system identifier could be any. */
  public boolean mayBeDatabase(String otherSystemId, String otherDatabase) {
    return database.equals(otherDatabase)
        && (!isIdentified() || otherSystemId.isEmpty() || systemId.equals(otherSystemId));
  }
}
