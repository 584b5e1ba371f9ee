package espelho.connector.postgres;

import espelho.commit.resume.ClaimRules;
import espelho.commit.store.ClaimStore;
import espelho.commit.store.TableClaim;
import espelho.config.PipelineSettings;
import espelho.config.PostgresSettings.CommitRecordMode;
import espelho.connector.postgres.control.ClaimTable;
import espelho.connector.postgres.control.OwnershipTables;
import espelho.connector.postgres.session.PostgresSession;
import espelho.model.CheckFindings;
import espelho.model.EspelhoException;
import espelho.model.TableName;
import java.sql.SQLException;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The table claims in {@code control_schema} and {@code state_dir}, for tools and queries. */
public final class PipelineClaims {
  private static final Logger LOG = LoggerFactory.getLogger(PipelineClaims.class);

  /** Held shared by each write transaction of a tool. Every release must use the same key. */
  private static final long TOOL_WRITES_LOCK = 0x657370656c686f32L;

  /** Keeps each claim's relation: the name may by now belong to a different table. */
  private static final String SET_SEALED =
      """
      update %s set sealed = ?, written_at = pg_catalog.now()
      where (target_schema, target_table) in (select * from unnest(?::pg_catalog.text[], ?::pg_catalog.text[]))
      """;

  private final PipelineSettings pipeline;
  private final String lineage;
  private final Set<TableName> targets;
  private final Set<TableName> queried;
  private final PostgresSession session;
  private final OwnershipTables tables;
  private final ClaimStore database;
  private final ClaimStore files; // in state_dir

  /**
   * @param lineage of the streamed tables; empty for a stream that has no marker
   * @param queried those of the targets that are read by query, whose claims have no lineage
   */
  public PipelineClaims(
      PipelineSettings pipeline,
      String lineage,
      Collection<TableName> targets,
      Collection<TableName> queried,
      PostgresSession session,
      ClaimStore files) {
    this.pipeline = pipeline;
    this.lineage = lineage;
    this.targets = new TreeSet<>(targets);
    this.queried = Set.copyOf(queried);
    this.session = session;
    this.files = files;
    tables = new OwnershipTables(pipeline.postgres().controlSchema());
    database = new ClaimTable(session, tables.schema());
  }

  /** The claims of both stores, so a table may have two. */
  public List<TableClaim> read() {
    return Stream.concat(inDatabase().stream(), inFiles().stream()).toList();
  }

  public boolean isOurs(TableClaim claim) {
    return claim.pipeline().equals(pipeline.name())
        && (claim.lineage().equals(lineageOf(claim.target()))
            || (lineage.isEmpty() && !queried.contains(claim.target())));
  }

  /** Whether both stores say that this pipeline and suffix have sealed every table. */
  public boolean isSealed() {
    List<TableClaim> claims = read();
    return claims.stream().map(TableClaim::target).collect(Collectors.toSet()).equals(targets)
        && claims.stream()
            .allMatch(
                claim ->
                    claim.sealed() && isOurs(claim) && claim.suffix().equals(pipeline.suffix()));
  }

  /** Refuses a tool's writes to tables that are sealed, or that another pipeline has loaded. */
  public void checkWritable(CheckFindings findings) {
    List<TableClaim> claims = read();
    ClaimRules.checkSeal(claims, findings);
    ClaimRules.checkOwners(
        claims.stream().filter(claim -> !claim.sealed()).toList(), this::isOurs, targets, findings);
  }

  /** Refuses tables that another pipeline has loaded, whether or not they are sealed. */
  public void checkOwners(CheckFindings findings) {
    ClaimRules.checkOwners(read(), this::isOurs, targets, findings);
  }

  /**
   * Call it last in a transaction in which a tool writes. A cutover that seals the tables after
   * this check waits for the commit, and another pipeline's load waits for the row locks.
   */
  public void requireWritable() throws SQLException {
    session.execute("select pg_catalog.pg_advisory_xact_lock_shared(?)", TOOL_WRITES_LOCK);
    CheckFindings findings = new CheckFindings();
    checkWritable(findings);
    findings.throwIfProblems(EspelhoException.Kind.SUPERSEDED);
  }

  /** Waits for the tool transactions that have already passed {@link #requireWritable}. */
  public void awaitToolWrites() throws SQLException {
    session.execute("select pg_catalog.pg_advisory_xact_lock(?)", TOOL_WRITES_LOCK);
  }

  /** Claims the tables, given their OIDs, and lifts any seal. The caller must hold their locks. */
  public void claim(Map<TableName, Long> relations) throws SQLException {
    if (pipeline.postgres().commitRecord() != CommitRecordMode.OFF) {
      tables.createIfAllowed(session);
    }
    List<TableClaim> held = inDatabase();
    if (!Set.copyOf(held).equals(Set.copyOf(ours(target -> relations.getOrDefault(target, 0L))))) {
      database.write(ours(target -> 0));
    }
    List<TableClaim> fromFiles = inFiles();
    if (!Set.copyOf(fromFiles).equals(Set.copyOf(ours(target -> 0)))) {
      boolean required = fromFiles.stream().anyMatch(claim -> claim.sealed() || !isOurs(claim));
      writeFiles(ours(target -> 0), required);
    }
  }

  /** Seals the tables. Keeps each claim's owner, and claims a table that has none. */
  public void seal() throws SQLException {
    // A query source's state_dir may last only one pass, so its seal must go in the database.
    if (!queried.isEmpty() || pipeline.postgres().commitRecord() != CommitRecordMode.OFF) {
      tables.createIfAllowed(session);
    }
    List<TableClaim> held = inDatabase();
    List<TableClaim> fromFiles = inFiles();
    Set<TableName> claimed = held.stream().map(TableClaim::target).collect(Collectors.toSet());
    boolean inDatabase = setSealed(true);
    // Each table's claim comes from the database, else from the files, else it is new.
    Map<TableName, TableClaim> sealed = new TreeMap<>();
    Stream.of(held, fromFiles, ours(target -> 0))
        .flatMap(List::stream)
        .forEach(claim -> sealed.putIfAbsent(claim.target(), claim.withSealed(true)));
    database.write(
        sealed.values().stream().filter(claim -> !claimed.contains(claim.target())).toList());
    writeFiles(List.copyOf(sealed.values()), !isQuery() || !inDatabase);
  }

  /** Lifts the seal, whichever pipeline's it is. */
  public void unseal() throws SQLException {
    List<TableClaim> lifted =
        inFiles().stream()
            .filter(TableClaim::sealed)
            .map(claim -> claim.withSealed(false))
            .toList();
    if (!lifted.isEmpty()) {
      files.write(lifted);
    }
    setSealed(false);
  }

  private List<TableClaim> ours(ToLongFunction<TableName> oid) {
    String name = pipeline.name();
    String suffix = pipeline.suffix();
    return targets.stream()
        .map(
            table ->
                new TableClaim(
                    table, name, suffix, lineageOf(table), false, oid.applyAsLong(table)))
        .toList();
  }

  /** Returns whether the role can use {@code table_claims}. */
  private boolean setSealed(boolean sealed) throws SQLException {
    boolean ready = tables.access(session).ready();
    if (ready) {
      session.execute(
          SET_SEALED.formatted(tables.claims()),
          sealed,
          targets.stream().map(TableName::schema).toArray(String[]::new),
          targets.stream().map(TableName::name).toArray(String[]::new));
    }
    return ready;
  }

  private List<TableClaim> inDatabase() {
    return mapped(database.read());
  }

  /** A query source can run without a reachable {@code state_dir}. */
  private List<TableClaim> inFiles() {
    try {
      return mapped(files.read());
    } catch (EspelhoException e) {
      if (!isQuery() || !e.isTransient()) {
        throw e;
      }
      LOG.warn("Going by the claims in control_schema alone. {}", e.getMessage());
      return List.of();
    }
  }

  private void writeFiles(List<TableClaim> claims, boolean required) {
    try {
      files.write(claims);
    } catch (EspelhoException e) {
      if (required || !e.isTransient()) {
        throw e;
      }
      LOG.debug("Keeping the claims in control_schema alone.", e);
    }
  }

  private List<TableClaim> mapped(List<TableClaim> claims) {
    return claims.stream().filter(claim -> targets.contains(claim.target())).toList();
  }

  private String lineageOf(TableName target) {
    return queried.contains(target) ? "" : lineage;
  }

  private boolean isQuery() {
    return queried.containsAll(targets);
  }
}
