package espelho.extract;

import espelho.config.PostgresSettings;
import espelho.config.PostgresSettings.CommitRecordMode;
import espelho.model.Findings;
import espelho.postgres.OwnershipTables;
import espelho.postgres.Session;
import java.sql.SQLException;

/** Whether a query source keeps its claims in the commit record. */
public final class RecordNote {
  private RecordNote() {}

  /** Returns what to tell the user, and refuses a record that is required and cannot be kept. */
  public static String check(Session session, PostgresSettings target, Findings findings)
      throws SQLException {
    if (target.commitRecord() == CommitRecordMode.OFF) {
      return "The commit record is not kept, because commit_record is off.";
    }
    String remedy = new OwnershipTables(target.controlSchema()).access(session).remedy();
    if (remedy == null) {
      return "The commit record is kept in " + target.controlSchema() + ".";
    } else if (target.commitRecord() == CommitRecordMode.REQUIRED) {
      findings.problem(
          "commit_record is required, and the role cannot keep it in "
              + target.controlSchema()
              + ".",
          "Run: " + remedy);
    }
    return "The commit record is not kept. To enable it, run: " + remedy;
  }
}
