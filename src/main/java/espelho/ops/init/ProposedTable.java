package espelho.ops.init;

import espelho.config.TableMapping;

/**
 * A new entry of {@code tables}.
 *
 * @param mapping its names and key; the table's names are exact, and unquoted
 * @param reason a clause that says why it has no key or cannot be captured; empty for other tables
 */
record ProposedTable(TableMapping mapping, String reason) {}
