package espelho.connector.postgres.index;

import espelho.connector.postgres.session.SqlNames;
import espelho.model.CheckFindings;
import espelho.model.TableName;

/** An index that was dropped for a load, and that has yet to be built again. */
public final class DroppedIndex {
  final long id;
  final IndexDefinition definition;

  /** PostgreSQL may word the body differently once it has parsed it again. */
  final String rebuiltBody;

  /** 0 if the table is gone. */
  final long tableOid;

  private final TableName table;
  private final TableName store;

  DroppedIndex(
      long id,
      IndexDefinition definition,
      String rebuiltBody,
      TableName table,
      long tableOid,
      TableName store) {
    this.id = id;
    this.definition = definition;
    this.rebuiltBody = rebuiltBody;
    this.table = table;
    this.tableOid = tableOid;
    this.store = store;
  }

  public String name() {
    return definition.name();
  }

  /** The name that its table has now, or had last. */
  public TableName table() {
    return table;
  }

  public boolean hasTable() {
    return tableOid != 0;
  }

  /** Says that it is missing, with its DDL. */
  public CheckFindings.Finding finding() {
    return hasTable()
        ? new CheckFindings.Finding(
            "The index %s was dropped for a load, and has yet to be built again.".formatted(this),
            "The job does that once the table has its rows, with: " + definition.script(table))
        : new CheckFindings.Finding(
            "The index %s was dropped for a load, and its table no longer exists.".formatted(this),
            "The job builds it if the table returns. " + byHand());
  }

  /** The remedy when the job cannot build it. */
  String byHand() {
    return "Its definition is kept: %s To give it up, or if you replace it, run: DELETE FROM %s WHERE id = %s;"
        .formatted(definition.script(table), SqlNames.quote(store), id);
  }

  @Override
  public String toString() {
    return name() + " on " + table;
  }
}
