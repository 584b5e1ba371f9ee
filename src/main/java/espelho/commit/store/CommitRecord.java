package espelho.commit.store;

import espelho.model.TableName;
import java.util.Map;

/**
 * The part of the replica's state that is stored in the target itself. It is written in the
 * transaction that applies the changes, so every backup or standby has a record that matches its
 * rows.
 *
 * @param epoch that of the only committer which may update it
 * @param revision increases with every write; the marker keeps the last one that it knows of
 * @param tables without row counts, so that most commits leave this part unchanged
 */
public record CommitRecord(
    String pipeline,
    String suffix,
    String lineage,
    String stateDir,
    long epoch,
    long revision,
    int generation,
    CommitProgress progress,
    Map<String, String> sourceIdentity,
    Map<TableName, MarkerTableEntry> tables) {}
