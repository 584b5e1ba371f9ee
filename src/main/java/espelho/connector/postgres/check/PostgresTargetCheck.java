package espelho.connector.postgres.check;

import static java.util.Objects.requireNonNull;

import espelho.commit.store.ServerPosition;
import espelho.config.PostgresSettings;
import espelho.config.TableMapping;
import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.catalog.PostgresCatalog;
import espelho.connector.postgres.control.ControlSchema;
import espelho.connector.postgres.session.AdvisoryLocks;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SessionFactory;
import espelho.model.EspelhoException;
import espelho.model.Findings;
import espelho.model.LoadPlan;
import espelho.model.TableBinding;
import espelho.model.TableName;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The target's start-up checks. They change nothing, and take no lock. */
public final class PostgresTargetCheck {
  /**
   * The result of the checks.
   *
   * @param bindings the mappings that could be bound, in the file's order
   * @param server null if the server's position could not be read
   * @param lockHolder the application name of a session that has locked a mapped table
   */
  public record Result(
      List<TableBinding> bindings, @Nullable ServerPosition server, Optional<String> lockHolder) {
    private static final Result NOTHING = new Result(List.of(), null, Optional.empty());
  }

  private record Mapped(TableMapping mapping, CatalogTable table) {}

  private PostgresTargetCheck() {}

  public static Result run(
      PostgresSettings settings, List<TableMapping> mappings, Findings findings) {
    try {
      return SessionFactory.withSession(
          settings,
          "espelho check",
          "being checked",
          session -> run(session, settings, mappings, findings));
    } catch (EspelhoException e) {
      // The first sentence is the cause, and the rest is the remedy.
      String[] sentences = String.valueOf(e.getMessage()).split("(?<=\\.) ", 2);
      findings.problem(sentences[0], sentences.length > 1 ? sentences[1] : "");
      return Result.NOTHING;
    }
  }

  private static Result run(
      PostgresSession session,
      PostgresSettings settings,
      List<TableMapping> mappings,
      Findings findings)
      throws SQLException {
    if (!ServerCheck.checkVersion(session, findings)) {
      return Result.NOTHING;
    }
    Optional<ServerPosition> server = ServerCheck.check(session, settings, findings);
    String role = session.role();
    TableBinder binder = new TableBinder(findings);
    TableRules rules = new TableRules(role, findings);
    List<Mapped> found = PostgresCatalog.read(session, catalog -> find(catalog, mappings, binder));
    List<TableBinding> bindings = new ArrayList<>();
    for (Mapped mapped : found) {
      if (rules.check(mapped.table())) {
        Optional<TableBinding> binding = binder.bind(mapped.mapping(), mapped.table());
        binding.ifPresent(bound -> rules.checkSequences(mapped.table(), bound));
        binding.ifPresent(bindings::add);
        if (mapped.mapping().columns().addsColumns()) {
          rules.checkOwned(session, mapped.table());
        }
      }
    }
    checkOverlaps(found, findings);
    if (mappings.stream().anyMatch(mapping -> mapping.load().method() == LoadPlan.Method.STAGED)) {
      ControlSchema.inspect(session, settings.controlSchema(), ControlSchema.READ_WRITE)
          .checkWritable("initial_load: staged", findings);
    }
    List<CatalogTable> tables = found.stream().map(Mapped::table).toList();
    ForeignKeyRules.check(session, role, tables, findings);
    AdvisoryLocks locks = new AdvisoryLocks(tables.stream().map(CatalogTable::name).toList());
    return new Result(List.copyOf(bindings), server.orElse(null), locks.holder(session));
  }

  private static List<Mapped> find(
      PostgresCatalog catalog, List<TableMapping> mappings, TableBinder binder)
      throws SQLException {
    Map<TableMapping, TableName> names = new LinkedHashMap<>();
    for (TableMapping mapping : mappings) {
      binder.findTable(mapping, catalog).ifPresent(name -> names.put(mapping, name));
    }
    Map<TableName, CatalogTable> tables = catalog.describe(names.values());
    return names.entrySet().stream()
        .map(entry -> new Mapped(entry.getKey(), requireNonNull(tables.get(entry.getValue()))))
        .toList();
  }

  private static void checkOverlaps(List<Mapped> found, Findings findings) {
    String remedy = "Give each source a table of its own.";
    Map<Long, Mapped> byOid = new HashMap<>();
    for (Mapped mapped : found) {
      Mapped first = byOid.putIfAbsent(mapped.table().oid(), mapped);
      if (first != null) {
        findings.problem(
            "Both %s and %s are mapped to %s."
                .formatted(
                    first.mapping().source(), mapped.mapping().source(), mapped.table().name()),
            remedy);
      }
    }
    for (Mapped part : found) {
      for (long ancestor : part.table().ancestors()) {
        Mapped whole = byOid.get(ancestor);
        if (whole != null) {
          findings.problem(
              "%s is mapped to %s, a partition of %s, to which %s is mapped."
                  .formatted(
                      part.mapping().source(),
                      part.table().name(),
                      whole.table().name(),
                      whole.mapping().source()),
              remedy);
        }
      }
    }
  }
}
