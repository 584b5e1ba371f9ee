package espelho.connector.sqlserver;

import espelho.model.Lsn;
import java.time.LocalDateTime;

/**
 * A row of {@code cdc.lsn_time_mapping}: one captured transaction, or an idle entry.
 *
 * @param time the commit time, by the server's wall clock
 * @param idle the capture job wrote it only to record how far it has read
 */
public record SourceCommit(Lsn lsn, LocalDateTime time, boolean idle) {}
