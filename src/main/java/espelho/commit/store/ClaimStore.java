package espelho.commit.store;

import java.util.List;

/**
 * Where the claims on one database's tables are kept: in {@code control_schema}, or in {@code
 * state_dir}. Claims are written to both and read from both, because a rival pipeline may be able
 * to reach only one. Failures are {@link espelho.model.EspelhoException}s.
 */
public interface ClaimStore {
  /** The latest claim on each table. */
  List<TableClaim> read();

  /** Replaces the claims on these tables, and leaves all others. */
  void write(List<TableClaim> claims);
}
