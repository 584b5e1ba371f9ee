package espelho.connector.sqlserver;

import espelho.model.CheckFindings.Finding;
import espelho.model.TableName;

/** Why a {@code filter} cannot be evaluated on change rows. */
final class FilterRefusal extends Exception {
  private static final long serialVersionUID = 1L;

  private final String remedy;

  /** {@code what} continues a sentence about the filter. */
  FilterRefusal(String what, String remedy) {
    super(what);
    this.remedy = remedy;
  }

  Finding about(TableName table) {
    return new Finding("The filter of " + table + " " + getMessage(), remedy);
  }
}
