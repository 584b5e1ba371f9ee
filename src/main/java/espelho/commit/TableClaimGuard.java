package espelho.commit;

import static java.util.Objects.requireNonNull;

import espelho.commit.resume.ResumeRequest;
import espelho.commit.resume.ResumeRules;
import espelho.commit.resume.TableRequest;
import espelho.commit.resume.TargetState;
import espelho.commit.store.ClaimStore;
import espelho.commit.store.ReplicaState;
import espelho.commit.store.StateStore;
import espelho.commit.store.TableClaim;
import espelho.commit.store.TableIdentity;
import espelho.commit.store.TableProgress;
import espelho.model.EspelhoException;
import espelho.model.Findings;
import espelho.model.TableName;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps a committer's claims on its tables, and notices a seal or a table changed by others. */
final class TableClaimGuard {
  private static final Logger LOG = LoggerFactory.getLogger(TableClaimGuard.class);

  private final ResumeRequest request;
  private final CommitTarget target;
  private final StateStore store;
  private Map<TableName, TableIdentity> seen = Map.of();
  private Findings seal = new Findings();

  TableClaimGuard(ResumeRequest request, CommitTarget target, StateStore store) {
    this.request = request;
    this.target = target;
    this.store = store;
  }

  /** A cutover ends the job's sessions after it has sealed, so each acquisition must look. */
  void observe(TargetState state, boolean begun) {
    seen = state.tables();
    seal = new Findings();
    new ResumeRules(request, store, state).checkSeal(begun, seal);
    seal.problems().forEach(problem -> LOG.warn("{} The job writes nothing more.", problem.what()));
  }

  Map<TableName, TableIdentity> readIdentities() {
    return target instanceof SupportsTableClaims database ? database.identities() : Map.of();
  }

  boolean isSealed() {
    return seal.hasProblems();
  }

  /** A sealed job idles until it has something to write, by when the seal may have been lifted. */
  void requireUnsealed(boolean begun) {
    if (isSealed()) {
      observe(target.inspect(), begun);
      seal.stopOnProblems(EspelhoException.Kind.SUPERSEDED);
    }
  }

  /** Writes only the claims that are not yet this replica's, and so never lifts its own seal. */
  void claim(TargetState state, String lineage) {
    if (!(target instanceof SupportsTableClaims database) || state.tables().isEmpty()) {
      return;
    }
    for (ClaimStore claims : List.of(database.prepareClaims(), store.claims(state.server()))) {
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
        claims.write(
            unclaimed.entrySet().stream()
                .map(
                    table ->
                        new TableClaim(
                            table.getKey(),
                            request.pipeline(),
                            request.suffix(),
                            lineage,
                            false,
                            table.getValue().oid()))
                .toList());
      }
    }
  }

  /** The replica, with the identities of the tables that the job has just begun to fill. */
  ReplicaState identify(ReplicaState replica, Supplier<Map<TableName, TableIdentity>> identities) {
    if (replica.tables().values().stream().noneMatch(TableProgress::lacksIdentity)) {
      return replica;
    }
    seen = identities.get();
    return replica.withEachTable((source, table) -> table.identifiedAs(seen.get(table.target())));
  }

  /**
   * Returns the replica with new partitions, and any truncation by others, noted. Fails as
   * transient if a table has been replaced, and must be checked again.
   */
  ReplicaState watch(ReplicaState replica) {
    Map<TableName, TableIdentity> now = readIdentities();
    seen.forEach(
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
                "{} Run status for the remedy.", ResumeRules.rewritten(List.of(table.target())));
          }
          TableRequest plan = requireNonNull(request.tables().get(source));
          return table.resumedUnder(
              plan.settings(), plan.columns(), found, store.verifications().get(source));
        });
  }
}
