package espelho.ops.init;

import espelho.config.PostgresSettings;
import espelho.config.TableMapping;
import espelho.connector.postgres.control.OwnershipTables;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;

/**
 * Plans {@code control_schema}. A table that is read by query cannot do without it; a stream only
 * lacks its commit record.
 *
 * @param tables all the pipeline's mappings, the new ones included
 */
record ControlSchemaDdl(
    PostgresSettings settings, List<TableMapping> tables, TargetNames target, SchemaRights rights) {

  /**
   * A statement that opens the schema to the pipeline's role, apart from the tables' DDL.
   *
   * @param permitted the role may run it
   * @param required some table is read by query
   */
  record Statement(String sql, boolean permitted, boolean required) {}

  String name() {
    return settings.controlSchema();
  }

  /**
   * Whether the tables' DDL creates it. Beside a stream, a role that may not create it can still
   * create the tables, and is given the {@link #separateStatement}.
   */
  boolean comesWithTables(boolean createTables) throws SQLException {
    return isRequired()
        && !target.hasSchema(name())
        && (!createTables
            || tables.stream().allMatch(TableMapping::isQueried)
            || rights.mayCreateIn(name()));
  }

  /** With {@code created}, the tables' DDL creates a schema of this name for another purpose. */
  Optional<Statement> separateStatement(boolean created) throws SQLException {
    if (settings.commitRecord() == PostgresSettings.CommitRecordMode.OFF && !isRequired()) {
      return Optional.empty();
    }
    String remedy = new OwnershipTables(name()).access(rights.session()).remedy();
    if (target.hasSchema(name())) {
      return Optional.ofNullable(remedy).map(grants -> new Statement(grants, false, isRequired()));
    }
    return Optional.of(
        new Statement(rights.allowCreating(name(), created), remedy == null, isRequired()));
  }

  private boolean isRequired() {
    return tables.stream().anyMatch(TableMapping::isQueried);
  }
}
