package espelho.ops.schema.plan;

/** Why a step may not run yet, from the shortest wait to the longest. */
public enum DdlWait {
  NONE("", ""),
  LOAD("load", "for its table's load, which it would slow"),
  DROPPED_INDEXES("load", "for the job to build the indexes that it dropped for its table's load"),
  RUNNING_JOB("seal", "for the seal, because it would stop or slow the running job"),
  REPLICA_ROLE(
      "seal",
      "for the seal, because a role that may not set session_replication_role cannot replicate under a foreign key"),
  MIXED_READS(
      "seal",
      "for the seal, because a captured table and a queried one agree only once the source is quiet"),
  REJECTS_ROWS("seal", "for the seal, because it could refuse rows that the job has yet to write");

  /** What ends the wait, in a word. */
  public final String event;

  /** Follows "waits". */
  public final String reason;

  DdlWait(String event, String reason) {
    this.event = event;
    this.reason = reason;
  }
}
