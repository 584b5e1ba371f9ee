package espelho.lab.postgres;

/**
 * Statements that make one database refuse what managed services are reported to refuse. None of
 * this has been compared with a real service.
 */
public final class ManagedServiceStandIn {
  /** Aurora's two errors: for the functions that it lacks, and for those that need logical WAL. */
  public static final String AURORA =
      unsupported("pg_walfile_name(pg_lsn)", "text")
          + unsupported("pg_last_wal_replay_lsn()", "pg_lsn")
          + needsLogicalWal("pg_current_wal_lsn()")
          + needsLogicalWal("pg_current_wal_flush_lsn()");

  /** Aurora with {@code rds.logical_replication} on. */
  public static final String AURORA_WITH_LOGICAL_WAL =
      unsupported("pg_last_wal_replay_lsn()", "pg_lsn");

  public static final String NO_SYSTEM_IDENTIFIER =
      "revoke execute on function pg_control_system() from public;";

  /** A service that grants the parameter by intercepting the SET statement. */
  public static final String REPLICA_ROLE_BY_SET_ONLY =
      """
      grant set on parameter session_replication_role to $ROLE;
      alter function pg_catalog.set_config(text, text, boolean) rename to real_set_config;
      create function pg_catalog.set_config(text, text, boolean) returns text language plpgsql as $$
      begin
        if $1 = 'session_replication_role' then
          raise insufficient_privilege using message = 'permission denied to set parameter';
        end if;
        return pg_catalog.real_set_config($1, $2, $3);
      end $$;
      """;

  private ManagedServiceStandIn() {}

  private static String unsupported(String function, String type) {
    String message = "Function " + function + " is currently not supported for Aurora";
    return raising(function, type, "0A000", message);
  }

  private static String needsLogicalWal(String function) {
    return raising(function, "pg_lsn", "55000", "wal_level must be set to ''logical''");
  }

  /** The server calls a built-in function by its OID, so it must be renamed and not replaced. */
  private static String raising(String function, String type, String state, String message) {
    return """
        alter function pg_catalog.%1$s rename to real_%2$s;
        create function pg_catalog.%1$s returns %3$s language plpgsql as $$
        begin raise sqlstate '%4$s' using message = '%5$s'; end $$;
        """
        .formatted(function, function.substring(0, function.indexOf('(')), type, state, message);
  }
}
