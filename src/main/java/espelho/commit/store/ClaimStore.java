package espelho.commit.store;

import java.util.List;

/**
 * Stores the claims on one database's tables, in {@code control_schema} or in {@code state_dir}.
 * Claims are written to and read from both, because another pipeline may have access to only one.
 * Failures are {@link espelho.model.EspelhoException}s.
 */
public interface ClaimStore {
  /** The latest claim on each table. */
  List<TableClaim> read();

  /** Replaces the claims on these tables, and keeps all others. */
  void write(List<TableClaim> claims);
}
