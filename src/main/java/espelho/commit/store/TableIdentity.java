package espelho.commit.store;

import java.util.Set;

/**
 * Which physical table has a mapped name.
 *
 * @param database the database's OID, since a copy made from a template keeps its tables' OIDs
 * @param files the {@code relfilenode} of the table, or of each partition. TRUNCATE replaces it,
 *     and so does a rewrite such as VACUUM FULL
 */
public record TableIdentity(long database, long oid, Set<Long> files) {
  public TableIdentity {
    files = Set.copyOf(files);
  }

  public boolean isSameTable(TableIdentity other) {
    return database == other.database && oid == other.oid;
  }

  /** A new partition loses no rows, so it does not count. */
  public boolean wasRewrittenTo(TableIdentity now) {
    return isSameTable(now) && !now.files.containsAll(files);
  }
}
