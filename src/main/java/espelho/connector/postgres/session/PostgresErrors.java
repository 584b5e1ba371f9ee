package espelho.connector.postgres.session;

import espelho.model.EspelhoException;
import espelho.model.EspelhoException.Kind;
import java.sql.SQLException;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.postgresql.util.PSQLException;
import org.postgresql.util.ServerErrorMessage;

/**
 * Classifies and describes PostgreSQL's errors. It goes by SQLSTATE, since messages are translated,
 * and never attaches the error as a cause, since messages may quote row values.
 */
public final class PostgresErrors {
  static final String CONNECTION_LOST = "08006";
  static final String CANCELLED = "57014";
  public static final String NO_PRIVILEGE = "42501";
  static final String INVALID_VALUE = "the value is not valid for its type";

  /** SQLSTATE prefixes: connection, read-only, rollback, resources, locks, shutdown and I/O. */
  private static final List<String> TRANSIENT =
      List.of("08", "25006", "25P03", "25P04", "40", "53", "55000", "55006", "55P03", "57", "58");

  /** SQLSTATE prefixes: bad values, constraints, oversized index entries, trigger errors. */
  private static final List<String> DATA = List.of("22", "23", "44", "54000", "P0");

  /** SQLSTATEs that no value is to blame for: a missing grant, and corrupt data or indexes. */
  private static final List<String> NEVER_DATA = List.of(NO_PRIVILEGE, "XX001", "XX002");

  /** SQLSTATE prefixes whose server messages name only objects, never values. */
  private static final List<String> QUOTABLE =
      List.of(
          "25", "28", "3D", "3F", "40", "42501", "42703", "42704", "42804", "42P01", "42P10", "53",
          "55", "57", "58");

  private PostgresErrors() {}

  public static Kind kind(SQLException error) {
    if (isIn(error, TRANSIENT) && !isOutOfLocks(error)) {
      return Kind.TRANSIENT;
    }
    return isIn(error, DATA) || isRejectedByPolicy(error) || error instanceof ColumnValueException
        ? Kind.BAD_RECORD
        : Kind.MISCONFIGURED;
  }

  /** Whether a row's data caused the error, so that the other rows could still be written. */
  public static boolean isDataError(SQLException error) {
    return kind(error) == Kind.BAD_RECORD;
  }

  /**
   * Whether a row's data could have caused the error. An input function may refuse text with any
   * SQLSTATE: hstore and PostGIS use XX000, ltree and tsquery 42601, and regclass 42P01.
   */
  public static boolean mayBeDataError(SQLException error) {
    return isDataError(error)
        || (field(error, ServerErrorMessage::getSQLState).isPresent()
            && !isIn(error, TRANSIENT)
            && !isIn(error, NEVER_DATA));
  }

  /** An exception that is safe to log. {@code doing} completes "PostgreSQL failed while". */
  public static EspelhoException explain(SQLException error, String doing) {
    return new EspelhoException(
        kind(error),
        "PostgreSQL failed while " + doing + ": " + describe(error) + ". " + remedy(error));
  }

  /** Whether the statement was cancelled, or ran past its timeout. */
  public static boolean isCancelled(SQLException error) {
    return state(error).equals(CANCELLED);
  }

  /** Whether the statement gave up waiting for a lock, or was chosen to end a deadlock. */
  public static boolean isLockFailure(SQLException error) {
    return isIn(error, List.of("55P03", "40P01"));
  }

  /** A unique or exclusion violation: the row may fit once other rows have changed. */
  public static boolean isConflict(SQLException error) {
    return isIn(error, List.of("23505", "23P01"));
  }

  /** A retry would need as many locks. Translations of the hint keep the setting's name. */
  public static boolean isOutOfLocks(SQLException error) {
    return state(error).equals("53200")
        && field(error, ServerErrorMessage::getHint)
            .filter(hint -> hint.contains("max_locks_per_transaction"))
            .isPresent();
  }

  static boolean isRejectedByPolicy(SQLException error) {
    return state(error).equals(NO_PRIVILEGE) && isFrom(error, "ExecWithCheckOptions");
  }

  public static String state(SQLException error) {
    return Objects.requireNonNullElse(error.getSQLState(), "none");
  }

  /** One field of the server's error message, if present. */
  public static Optional<String> field(
      SQLException error, Function<ServerErrorMessage, @Nullable String> field) {
    return error instanceof PSQLException reported
        ? Optional.ofNullable(reported.getServerErrorMessage()).map(field)
        : Optional.empty();
  }

  public static String describe(SQLException error) {
    return summary(error) + " (SQLSTATE " + state(error) + ")";
  }

  private static String summary(SQLException error) {
    if (error instanceof ColumnValueException) {
      return String.valueOf(error.getMessage());
    }
    if (isOutOfLocks(error)) {
      return "its lock table is full";
    }
    if (isFrom(error, "exec_stmt_raise")) {
      return "a trigger or function raised an error";
    }
    if (isRejectedByPolicy(error)) {
      return "a row-level security policy refuses the row";
    }
    String constraint = field(error, ServerErrorMessage::getConstraint).orElse("of the table");
    return switch (state(error)) {
      case "22001" -> "the value is too long";
      case "22003", "22008" -> "the value is out of range";
      case "22012" -> "there is a division by zero";
      case "23502" -> "a NOT NULL column would be null";
      case "23503" -> "the foreign key " + constraint + " is violated";
      case "23505" -> "another row has the same value in the unique index " + constraint;
      case "23P01" -> "another row conflicts with it in the exclusion constraint " + constraint;
      case "23514" ->
          field(error, ServerErrorMessage::getConstraint)
              .map(name -> "the check constraint " + name + " is violated")
              .orElse("the row fits no partition");
      case "54000" -> "the row is too large for the table or one of its indexes";
      case CANCELLED -> "the statement was cancelled, or ran past target.query_timeout_seconds";
      default ->
          field(error, ServerErrorMessage::getMessage)
              .filter(message -> isIn(error, QUOTABLE))
              .orElseGet(() -> summaryOfClass(state(error)));
    };
  }

  private static String summaryOfClass(String state) {
    if (state.startsWith("08")) {
      return "the connection was lost";
    }
    return state.startsWith("22") ? INVALID_VALUE : "it reported an error";
  }

  private static String remedy(SQLException error) {
    if (isOutOfLocks(error)) {
      return "Double max_locks_per_transaction and restart PostgreSQL, or end the session that holds most of pg_locks; then run again.";
    }
    if (isCancelled(error)) {
      return "This may pass by itself; if it does not, raise that setting.";
    }
    return switch (kind(error)) {
      case TRANSIENT -> "This may pass by itself; if it does not, see the server's log.";
      case BAD_RECORD -> "The server's log has the details. Mend the target and run again.";
      default -> "Run check for the remedy; the server's log has the details.";
    };
  }

  private static boolean isFrom(SQLException error, String routine) {
    return field(error, ServerErrorMessage::getRoutine).filter(routine::equals).isPresent();
  }

  private static boolean isIn(SQLException error, List<String> prefixes) {
    return prefixes.stream().anyMatch(state(error)::startsWith);
  }
}
