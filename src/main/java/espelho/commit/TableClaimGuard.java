package espelho.commit;

import static java.util.Objects.requireNonNull;

import espelho.commit.resume.ResumeRequest;
import espelho.commit.resume.ResumeRules;
import espelho.commit.resume.TableLoadRequest;
import espelho.commit.resume.TargetState;
import espelho.commit.store.ClaimStore;
import espelho.commit.store.MarkerTableEntry;
import espelho.commit.store.ReplicaState;
import espelho.commit.store.StateStore;
import espelho.commit.store.TableClaim;
import espelho.commit.store.TableIdentity;
import espelho.commit.target.CommitTarget;
import espelho.commit.target.CommitTarget.SupportsTableClaims;
import espelho.model.CheckFindings;
import espelho.model.EspelhoException;
import espelho.model.TableName;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Maintains a committer's table claims, and detects a cutover's seal and tables that someone else
 * has replaced or truncated.
 */
final class TableClaimGuard {
  private static final Logger LOG = LoggerFactory.getLogger(TableClaimGuard.class);

  private final ResumeRequest request;
  private final CommitTarget target;
  private final StateStore stateStore;
  private Map<TableName, TableIdentity> knownTables = Map.of();
  private CheckFindings sealFindings = new CheckFindings();

  TableClaimGuard(ResumeRequest request, CommitTarget target, StateStore stateStore) {
    this.request = request;
    this.target = target;
    this.stateStore = stateStore;
  }

  /** Called after each acquisition, because a cutover seals and then ends the job's sessions. */
  void observe(TargetState state, boolean begun) {
    knownTables = state.tables();
    sealFindings = new CheckFindings();
    new ResumeRules(request, stateStore, state).checkSeal(begun, sealFindings);
    sealFindings
        .problems()
        .forEach(seal -> LOG.warn("{} The job writes nothing more.", seal.what()));
  }

  Map<TableName, TableIdentity> readIdentities() {
    return target instanceof SupportsTableClaims database ? database.tableIdentities() : Map.of();
  }

  boolean isSealed() {
    return sealFindings.hasProblems();
  }

  /** Called before a write. A sealed job idles until then, and the seal may have been lifted. */
  void requireUnsealed(boolean begun) {
    if (isSealed()) {
      observe(target.inspect(), begun);
      sealFindings.throwIfProblems(EspelhoException.Kind.SUPERSEDED);
    }
  }

  /** Writes only the claims that are not yet this replica's, so it never lifts its own seal. */
  void claim(TargetState state, String lineage) {
    if (!(target instanceof SupportsTableClaims database) || state.tables().isEmpty()) {
      return;
    }
    for (ClaimStore claims : List.of(database.prepareClaims(), stateStore.claims(state.server()))) {
      Map<TableName, TableIdentity> unclaimed = new TreeMap<>(state.tables());
      for (TableClaim claim : claims.read()) {
        TableIdentity table = unclaimed.get(claim.target());
        if (table != null
            && claim.pipeline().equals(request.pipeline())
            && claim.suffix().equals(request.suffix())
            && claim.lineage().equals(lineage)
            && (claim.relation() == 0 || claim.relation() == table.oid())) {
          unclaimed.remove(claim.target());
        }
      }
      if (!unclaimed.isEmpty()) {
        List<TableClaim> ours = new ArrayList<>();
        unclaimed.forEach((name, table) -> ours.add(newClaim(name, table, lineage)));
        claims.write(ours);
      }
    }
  }

  private TableClaim newClaim(TableName name, TableIdentity table, String lineage) {
    return new TableClaim(name, request.pipeline(), request.suffix(), lineage, false, table.oid());
  }

  /** Records the physical identity of each table that has just become live. */
  ReplicaState withIdentities(
      ReplicaState replica, Supplier<Map<TableName, TableIdentity>> identities) {
    if (replica.tables().values().stream().noneMatch(MarkerTableEntry::lacksIdentity)) {
      return replica;
    }
    knownTables = identities.get();
    return replica.withEachTable(
        (source, table) -> table.withIdentityIfMissing(knownTables.get(table.target())));
  }

  /**
   * Returns the replica with new partitions and outside truncations recorded. Fails as transient if
   * a table has been replaced, so that reconnecting checks it again.
   */
  ReplicaState detectTableChanges(ReplicaState replica) {
    Map<TableName, TableIdentity> now = readIdentities();
    knownTables.forEach(
        (name, before) -> {
          TableIdentity table = now.get(name);
          if (table == null || !table.isSameTable(before)) {
            throw new EspelhoException(
                EspelhoException.Kind.TRANSIENT,
                "The table " + name + " has been dropped or replaced.");
          }
        });
    return replica.withEachTable(
        (source, table) -> {
          TableIdentity known = table.identity();
          TableIdentity found = now.get(table.target());
          if (known == null
              || found == null
              || !known.isSameTable(found)
              || isSealed()
              || known.equals(found)) {
            return table;
          }
          if (known.wasRewrittenTo(found)) {
            LOG.warn(
                "{} Run status for the remedy.",
                ResumeRules.rewrittenMessage(List.of(table.target())));
          }
          TableLoadRequest wanted = requireNonNull(request.tables().get(source));
          return table.resumedUnder(
              wanted.settings(), wanted.columns(), found, stateStore.verifications().get(source));
        });
  }
}
