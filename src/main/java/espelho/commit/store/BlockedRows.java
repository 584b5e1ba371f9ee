package espelho.commit.store;

import espelho.model.Batch;

/**
 * Rows that a unique index besides the key refuses for now. While rows of different ages share a
 * table, a value can be taken twice; a later change then frees it, or replaces the blocked row.
 *
 * <p>They are part of the target's position, and so are kept with it and not in Flink's state: a
 * new generation has no state, and the checkpoint that held them was complete before they were
 * blocked.
 *
 * @param sinceMillis when their keys were first blocked
 */
public record BlockedRows(Batch batch, long sinceMillis) {}
