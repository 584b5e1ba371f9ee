package espelho.commit;

import espelho.model.EspelhoException;
import espelho.model.Findings;
import espelho.model.TableName;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps a committer's claims on its tables, and notices a seal or a table changed by others. */
final class TableGuard {
  private static final Logger LOG = LoggerFactory.getLogger(TableGuard.class);

  private final ResumeRequest request;
  private final StateStore store;
  private Map<TableName, TableIdentity> seen = Map.of();
  private Findings seal = new Findings();

  TableGuard(ResumeRequest request, StateStore store) {
    this.request = request;
    this.store = store;
  }

  /** A cutover ends the job's sessions after it has sealed, so each acquisition must look. */
  void observe(TargetState state) {
    seen = state.tables();
    seal = new Findings();
    ClaimRules.checkSealForRun(
        new ResumeRules(request, store, state).claims(),
        request.pipeline(),
        request.suffix(),
        seal);
  }

  boolean isSealed() {
    return seal.hasProblems();
  }

  /** A sealed job idles until it has something to write, by when the seal may have been lifted. */
  void requireUnsealed(Target target) {
    if (isSealed()) {
      observe(target.inspect());
      seal.stopOnProblems(EspelhoException.Kind.SUPERSEDED);
    }
  }

  /** Writes only the claims that are not yet this replica's, and so never lifts its own seal. */
  void claim(Target target, TargetState state, String lineage) {
    if (state.tables().isEmpty()) {
      return;
    }
    for (ClaimStore claims :
        Stream.concat(target.prepareClaims().stream(), Stream.of(store.claims(state.server())))
            .toList()) {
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
  Replica identify(Target target, Replica replica) {
    if (replica.tables().values().stream().noneMatch(TableRecord::lacksIdentity)) {
      return replica;
    }
    seen = target.identities();
    return replica.withEachTable((source, table) -> table.identifiedAs(seen.get(table.target())));
  }

  /** For a job with nothing to write. Fails as transient if a table must be checked again. */
  void watch(Target target) {
    Map<TableName, TableIdentity> now = target.identities();
    List<TableName> rewritten = new ArrayList<>();
    seen.forEach(
        (name, before) -> {
          TableIdentity table = now.get(name);
          if (table == null || !table.isSameTable(before)) {
            throw new EspelhoException(
                EspelhoException.Kind.TRANSIENT,
                "The table " + name + " has been dropped or replaced.");
          } else if (before.wasRewrittenTo(table)) {
            rewritten.add(name);
          }
        });
    if (!rewritten.isEmpty()) {
      LOG.warn("{} Run status for the remedy.", ResumeRules.rewritten(rewritten));
    }
    seen = now;
  }
}
