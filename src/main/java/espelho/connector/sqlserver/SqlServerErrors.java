package espelho.connector.sqlserver;

import static espelho.connector.sqlserver.Diagnosis.passing;
import static espelho.connector.sqlserver.Diagnosis.permanent;

import com.microsoft.sqlserver.jdbc.SQLServerError;
import com.microsoft.sqlserver.jdbc.SQLServerException;
import espelho.config.SqlServerSettings;
import espelho.model.CheckFindings;
import espelho.model.CheckFindings.Finding;
import espelho.model.EspelhoException;
import espelho.model.EspelhoException.Kind;
import java.sql.SQLException;
import java.util.Optional;

/** Turns the driver's exceptions into messages with remedies, classed as transient or permanent. */
public final class SqlServerErrors {
  public static final int INVALID_COLUMN = 207;
  public static final int INVALID_OBJECT = 208;

  public static final int FIRST_USER_ERROR = 50_000;
  private static final String REPORT =
      "If the cause is not in the source or the pipeline file, please report it, with the output of selftest.";

  private SqlServerErrors() {}

  public static boolean isDenied(SQLException failure) {
    return ErrorNumbers.DENIED.contains(failure.getErrorCode());
  }

  /** Whether a table or column was missing, as when it is dropped after the catalog was read. */
  public static boolean isMissingName(SQLException failure) {
    return failure.getErrorCode() == INVALID_COLUMN || failure.getErrorCode() == INVALID_OBJECT;
  }

  /** The driver's exception is not kept as the cause, since the server's text may quote a row. */
  public static EspelhoException explain(SqlServerSettings settings, SQLException failure) {
    Diagnosis found = diagnose(settings, failure);
    return new EspelhoException(
        found.mayPass() ? Kind.TRANSIENT : Kind.MISCONFIGURED, found.what() + " " + found.remedy());
  }

  /** Adds the failure to a start-up check's problems. */
  public static void report(
      SqlServerSettings settings, SQLException failure, CheckFindings findings) {
    Diagnosis found = diagnose(settings, failure);
    findings.problem(found.what(), found.remedy(), found.mayPass());
  }

  public static Finding describe(SqlServerSettings settings, SQLException failure) {
    Diagnosis found = diagnose(settings, failure);
    return new Finding(found.what(), found.remedy());
  }

  private static Diagnosis diagnose(SqlServerSettings settings, SQLException failure) {
    Optional<ConnectionException> unconnected =
        DriverMessages.cause(failure, ConnectionException.class);
    if (unconnected.isPresent()) {
      return unconnected.get().diagnosis();
    }
    String during =
        failure instanceof StatementException named
            ? " in the statement \""
                + named.statement()
                + "\""
                + named.filter().table().map(table -> ", with the filter of " + table).orElse("")
            : "";
    return failure.getErrorCode() == 0
        ? ofDriver(settings, failure, during)
        : ofServer(settings, failure, during);
  }

  private static Diagnosis ofDriver(
      SqlServerSettings settings, SQLException failure, String during) {
    String server = Diagnosis.server(settings);
    String text = DriverMessages.quote(settings, failure);
    if (isConnectionLost(failure)) {
      return passing(
          server + " cannot be reached, or the connection was lost" + during + ": " + text,
          "Check source.host and source.port, that the server accepts TCP/IP connections, and any"
              + " firewall in between.");
    }
    if (DriverMessages.isAnyOf(
        failure,
        "R_unsupportedConversionFromTo",
        "R_unsupportedConversionTo",
        "R_errorConvertingValue",
        "R_valueOutOfRange",
        "R_unknownSSType",
        "R_indexOutOfRange",
        "R_invalidColumnName",
        "R_noResultset")) {
      return permanent(
          "The driver cannot read the answer of " + server + during + ": " + text, REPORT);
    }
    return passing(
        server + " failed" + during + ": " + text,
        "If it happens again, check source.properties and the server's error log.");
  }

  static boolean isConnectionLost(SQLException failure) {
    return String.valueOf(failure.getSQLState()).startsWith("08")
        || DriverMessages.isAnyOf(failure, "R_connectionIsClosed", "R_connectionTimedOut");
  }

  private static Diagnosis ofServer(
      SqlServerSettings settings, SQLException failure, String during) {
    String server = Diagnosis.server(settings);
    int number = failure.getErrorCode();
    if (ErrorNumbers.LOGIN_REFUSED.contains(number)) {
      return LoginMethod.refusal(settings, number);
    }
    if (number == ErrorNumbers.CANNOT_OPEN_DATABASE) {
      return passing(
          server
              + " cannot open the database "
              + settings.database()
              + " for this login (error 4060).",
          "Check source.database and that it is online, then run in it: CREATE USER <user> FOR"
              + " LOGIN <user>; ALTER ROLE db_datareader ADD MEMBER <user>;");
    }
    Optional<SQLServerError> error =
        DriverMessages.cause(failure, SQLServerException.class)
            .map(SQLServerException::getSQLServerError);
    int severity = error.map(SQLServerError::getErrorSeverity).orElse(0);
    String level =
        error.map(it -> ", severity " + severity + ", state " + it.getErrorState()).orElse("");
    String text =
        ErrorNumbers.hasSafeText(number, severity)
            ? ": " + filterOf(failure).withoutConstants(DriverMessages.quote(settings, failure))
            : withheld(number);
    boolean mayPass = ErrorNumbers.mayPass(number, severity);
    return new Diagnosis(
        server
            + (isDenied(failure) ? " denied a permission" : " failed")
            + during
            + " (error "
            + number
            + level
            + ")"
            + text,
        remedy(settings, failure, severity, mayPass),
        mayPass);
  }

  private static RowFilter filterOf(SQLException failure) {
    return failure instanceof StatementException named ? named.filter() : RowFilter.NONE;
  }

  private static String withheld(int number) {
    if (ErrorNumbers.QUOTES_VALUE.contains(number)) {
      return ": a value could not be converted to another type. The server's text quotes it, and is"
          + " left out.";
    }
    return ". Its text may quote a row value, and is left out. "
        + (number >= FIRST_USER_ERROR
            ? "Code in the database raised it, such as a function behind a view."
            : "To see it without values, run: SELECT text FROM sys.messages WHERE message_id = "
                + number
                + " AND language_id = 1033;");
  }

  private static String remedy(
      SqlServerSettings settings, SQLException failure, int severity, boolean mayPass) {
    if (isDenied(failure)) {
      return "Run in "
          + settings.database()
          + ": ALTER ROLE db_datareader ADD MEMBER <user>; GRANT VIEW DATABASE STATE TO <user>; and"
          + " revoke any DENY.";
    }
    if (isMissingName(failure)) {
      return "If a table was just altered or dropped, or CDC switched off, run check to see what to"
          + " do. "
          + REPORT;
    }
    if (ErrorNumbers.FIREWALL.contains(failure.getErrorCode())) {
      return "Allow this machine, and every machine where the job runs, in the server's firewall.";
    }
    if (ErrorNumbers.WRONG_REPLICA.contains(failure.getErrorCode())) {
      return "A failover passes by itself. Otherwise set source.host to the group's listener or, to"
          + " read a secondary, applicationIntent: ReadOnly under source.properties.";
    }
    if (mayPass) {
      return "This usually passes by itself. If it lasts, see the server's error log.";
    }
    if (ErrorNumbers.isDamage(failure.getErrorCode(), severity)) {
      return "The database may be damaged. See the server's error log, and run DBCC CHECKDB.";
    }
    return filterOf(failure).isPresent()
        ? "Correct the filter: it must be a T-SQL condition that fails on no row, which TRY_CAST and NULLIF can ensure. If the table was loaded with it, also change its load_suffix."
        : "Trying again cannot help. " + REPORT;
  }
}
