package espelho.lab.sqlserver.engine;

/**
 * How __$seqval orders the deletes and inserts of one UPDATE that changes many keys. Microsoft
 * guarantees neither order; by __$command_id the deletes always come first.
 */
public enum KeyChangeOrder {
  DELETES_FIRST,
  /** Each row's delete and insert share a sequence value. */
  INTERLEAVED
}
