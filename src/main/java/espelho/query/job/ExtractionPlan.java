package espelho.query.job;

import espelho.config.PostgresSettings;
import espelho.config.QueriedSource;
import java.io.Serializable;
import java.time.ZoneId;
import java.util.List;

/**
 * The serializable description of one extraction job. Secrets in its settings stay unresolved.
 *
 * @param snapshotId identifies the source snapshot that the readers share
 */
public record ExtractionPlan(
    String name,
    QueriedSource source,
    PostgresSettings target,
    ZoneId zone,
    String snapshotId,
    List<TableRead> reads)
    implements Serializable {}
