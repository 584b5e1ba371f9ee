package espelho.model;

import java.io.Serializable;

/**
 * How a replicated table gets its initial load.
 *
 * @param suffix {@code load_suffix}: changing it reloads this table alone
 * @param allowEmpty an empty staged load may replace the table's rows
 */
public record LoadPlan(String suffix, Method method, boolean allowEmpty) implements Serializable {

  public static final LoadPlan DEFAULT = new LoadPlan("1", Method.TRUNCATE, false);

  /** The values of {@code initial_load}. */
  public enum Method {
    TRUNCATE,
    /** Load a staging table, and publish it once it has caught up. */
    STAGED,
    /** Load nothing, and keep the rows that the table has. */
    SKIP
  }
}
