package espelho.lab.sqlserver.engine;

/** A full backup of a database, made by {@link Database#backUp}. */
public interface DatabaseBackup {
  /** RESTORE WITH KEEP_CDC: discards everything since the backup, whose LSNs are then reused. */
  void restore();
}
