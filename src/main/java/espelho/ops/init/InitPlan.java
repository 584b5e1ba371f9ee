package espelho.ops.init;

import espelho.config.PostgresSettings;
import espelho.config.yaml.PipelineFileEditor;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SessionFactory;
import espelho.model.EspelhoException;
import espelho.model.Findings;
import espelho.model.TableName;
import espelho.ops.catalog.SourceInspector;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;

/**
 * What {@code init} would do. Computing it changes nothing.
 *
 * @param entries the YAML lines to add to {@code tables}
 * @param added how many tables they map
 * @param existing those of their target tables that already exist
 * @param ddl the statements that create the mapped tables that the target lacks
 * @param missing how many tables the target lacks
 * @param captureSql the T-SQL that enables capture for the mapped tables
 * @param recordDdl the further statement that the commit record needs
 */
public record InitPlan(
    List<String> entries,
    int added,
    List<TableName> existing,
    List<String> ddl,
    int missing,
    List<String> captureSql,
    Optional<RecordDdl> recordDdl) {

  /**
   * The statement that enables the commit record.
   *
   * @param permitted the pipeline's own role may run it
   */
  public record RecordDdl(String statement, boolean permitted) {}

  /**
   * Computes the plan; empty if any problem was found.
   *
   * @param source empty if the source has no catalog
   * @param patterns if empty, all tables when the file maps none, and otherwise no new one
   * @param creating the pipeline's own role will run the DDL
   */
  public static Optional<InitPlan> plan(
      PipelineFileEditor file,
      Optional<SourceInspector.Factory> source,
      List<String> patterns,
      boolean creating,
      Findings findings) {
    try (SourceInspector catalog = source.map(SourceInspector.Factory::open).orElse(null)) {
      if (catalog == null) {
        findings.problem(
            "A topic has no catalogue, so init cannot know its tables or their columns.",
            "Write tables by hand; or run init on a file whose source is the database behind the topic, and copy its tables.");
        return Optional.empty();
      }
      try (PostgresSession session = new SessionFactory(file.postgres()).open("espelho tools")) {
        return new InitPlanner(file, catalog, session, findings)
            .plan(patterns, creating)
            .filter(plan -> !findings.hasProblems());
      }
    } catch (SQLException e) {
      findings.problem(PostgresErrors.explain(e, "being checked"));
    } catch (EspelhoException e) {
      findings.problem(e);
    }
    return Optional.empty();
  }

  public String script() {
    return "-- The tables that the pipeline needs. Written by espelho init.\n\n"
        + String.join("\n\n", ddl)
        + recordDdl
            .map(record -> "\n\n-- Enables the commit record.\n" + record.statement())
            .orElse("")
        + "\n";
  }

  /**
   * Runs the DDL in one transaction for each table, since thousands of tables in one would exhaust
   * the server's lock table. After a failure, another init creates the rest.
   */
  public void createTables(PostgresSettings target) {
    try (PostgresSession session = new SessionFactory(target).open("espelho tools")) {
      for (String statements : ddl) {
        session.transaction(() -> session.execute(statements));
      }
      if (recordDdl.filter(RecordDdl::permitted).isPresent()) {
        session.execute(recordDdl.get().statement());
      }
    } catch (SQLException e) {
      throw PostgresErrors.explain(e, "creating the tables");
    }
  }
}
