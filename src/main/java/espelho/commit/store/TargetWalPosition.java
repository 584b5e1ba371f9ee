package espelho.commit.store;

import java.io.Serializable;

/**
 * Identifies the target database, and a position in its write-ahead log.
 *
 * @param systemId the cluster's system identifier, which backups and standbys share
 * @param walPosition how far the write-ahead log is flushed, in bytes
 * @param replayedTo where recovery ended, if the server was promoted since it last started; else 0
 */
public record TargetWalPosition(
    String systemId, String database, int timeline, long walPosition, long replayedTo)
    implements Serializable {}
