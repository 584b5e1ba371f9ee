package espelho.connector.postgres.deadletter;

import espelho.model.TableName;
import java.time.Instant;

/**
 * A stored dead letter, as the {@code dead-letters} command lists it.
 *
 * @param source {@link espelho.deadletter.DeadLetter#NO_TABLE} if the record names no table
 * @param replayable false if it has no key
 */
public record DeadLetterSummary(
    long id,
    TableName source,
    String position,
    boolean replayable,
    String reason,
    Instant rejectedAt) {}
