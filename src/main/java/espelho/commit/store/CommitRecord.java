package espelho.commit.store;

import espelho.model.TableName;
import java.util.Map;

/**
 * The target's own account of what it holds. It is written in the transaction that applies the
 * changes, so any backup or standby has the record that matches its rows.
 *
 * @param epoch the committer that may write it
 * @param revision rises with every write; the marker keeps the last one that it knows of
 * @param tables without their counts, so that most commits leave this part as it is
 */
public record CommitRecord(
    String pipeline,
    String suffix,
    String lineage,
    String stateDir,
    long epoch,
    long revision,
    int generation,
    CommitProgress frontier,
    Map<String, String> sourceIdentity,
    Map<TableName, TableProgress> tables) {}
