package espelho.connector.postgres.control;

import espelho.config.PostgresSettings;
import espelho.connector.postgres.session.PostgresSession;
import espelho.model.CheckFindings;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** Whether a pipeline keeps the commit record and, if not, the remedy that would enable it. */
public record CommitRecordAvailability(PostgresSettings settings, @Nullable String remedy) {

  public static CommitRecordAvailability of(PostgresSession session, PostgresSettings settings)
      throws SQLException {
    return of(new OwnershipTables(settings.controlSchema()).access(session), settings);
  }

  public static CommitRecordAvailability of(
      OwnershipTables.Access access, PostgresSettings settings) {
    String statement = access.remedy();
    if (settings.commitRecord() == PostgresSettings.CommitRecordMode.OFF) {
      String andRun = statement == null ? "." : ", and run: " + statement;
      return new CommitRecordAvailability(
          settings, "To enable it, take commit_record: off out" + andRun);
    }
    return new CommitRecordAvailability(
        settings, statement == null ? null : "To enable it, run: " + statement);
  }

  public boolean isKept() {
    return remedy == null;
  }

  /** Reports a record that is required and cannot be kept. */
  public void checkRequired(CheckFindings findings) {
    if (remedy != null && settings.commitRecord() == PostgresSettings.CommitRecordMode.REQUIRED) {
      findings.problem(
          "commit_record is required, and the role cannot keep it in %s."
              .formatted(settings.controlSchema()),
          remedy);
    }
  }

  /** For {@code check} and {@code status} to print. */
  public String summary() {
    return remedy == null
        ? "The commit record is kept in " + settings.controlSchema() + "."
        : "The commit record is not kept, so a restored target is less well protected. " + remedy;
  }
}
