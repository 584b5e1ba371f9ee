package espelho.tools.verify;

import espelho.config.Extraction;
import espelho.config.QuerySettings;
import espelho.encode.TableEncoder;
import espelho.extract.origin.Condition;
import espelho.extract.origin.FetchSize;
import espelho.extract.origin.Origin;
import espelho.extract.origin.Relation;
import espelho.extract.origin.SourceField;
import espelho.extract.origin.Watermark;
import espelho.extract.plan.QueryTable;
import espelho.extract.plan.TablePlanner;
import espelho.extract.store.ControlTables;
import espelho.extract.store.LoadRecords;
import espelho.extract.store.TableState;
import espelho.extract.store.TableStorage;
import espelho.model.Findings;
import espelho.model.Position;
import espelho.model.TableBinding;
import espelho.model.TableName;
import espelho.postgres.CatalogueTable;
import espelho.postgres.Errors;
import espelho.tools.Observer;
import espelho.tools.Subject;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A source that is read by query, and the control tables of the runs that read it. */
final class QueryOrigin implements Counterpart {
  private static final Duration POLL_INTERVAL = Duration.ofMillis(200);

  private final Subject subject;
  private final QuerySettings settings;
  private final Observer observer;
  private final Origin leader;
  private final ControlTables schema;

  /**
   * Each table's files as they were before it was read, since a later truncation is not excused.
   */
  private final Map<TableName, TableStorage> compared = new HashMap<>();

  QueryOrigin(Subject subject, QuerySettings settings, Observer observer) {
    this.subject = subject;
    this.settings = settings;
    this.observer = observer;
    leader = Origin.of(settings);
    schema = new ControlTables(subject.pipeline().target().controlSchema());
  }

  @Override
  public Optional<String> incomparable(TableBinding table) {
    Extraction.Mode mode = extraction(table).mode();
    return mode == Extraction.Mode.APPEND || mode == Extraction.Mode.PERIOD_SNAPSHOT
        ? Optional.of(
            "Mode " + mode + " keeps a history, so the source has nothing to compare it with.")
        : Optional.empty();
  }

  @Override
  public Original open(TableBinding binding, CatalogueTable target, TableReport report)
      throws SQLException {
    Findings findings = new Findings();
    Relation source =
        ask(origin -> origin.describe(List.of(binding.source()), findings), binding)
            .get(binding.source());
    QueryTable plan =
        source == null
            ? null
            : new TablePlanner(subject.mapping(binding), binding, target, source, findings)
                .plan(leader);
    if (plan == null || findings.hasProblems()) {
      throw new Doubt(findings.problems().get(0).toString());
    }
    if (!schema.check(subject.session(), new Findings()) || publications(plan) == 0) {
      throw new Doubt("No run has published this table yet. Run the pipeline first.");
    }
    compared.putAll(TableStorage.of(subject.session(), List.of(target.name())));
    report.noteUnreplicated(plan.source().fields().stream().map(SourceField::name).toList());
    return new QueriedTable(this, binding, plan, report);
  }

  /** Nothing says when the next pass is due, so only one that is under way is waited for. */
  @Override
  public void letReplicaPass() {
    while (subject.isRunning()) {
      observer.pause(POLL_INTERVAL, "waiting for the pass under way");
    }
  }

  @Override
  public void noteWhole(List<TableReport> tables) throws SQLException {
    LoadRecords loads = new LoadRecords(subject.session(), schema);
    for (TableReport table : tables) {
      loads.noteWhole(
          subject.pipeline().name(),
          table.target(),
          Objects.requireNonNull(compared.get(table.target())));
    }
  }

  /** It rises in the very transaction that writes a run's rows. */
  long publications(QueryTable table) {
    try {
      return subject
          .session()
          .one(
              "select pg_catalog.count(*) from "
                  + schema.table("ctrl_ingestion_runs")
                  + " where target_table = ? and status = 'succeeded'",
              row -> row.getLong(1),
              table.name().toString());
    } catch (SQLException e) {
      throw Errors.explain(e, "reading the record of runs");
    }
  }

  Optional<Watermark> mark(QueryTable table) {
    TableState state = new TableState(subject.pipeline(), table);
    try {
      state.load(subject.session());
    } catch (SQLException e) {
      throw Errors.explain(e, "reading the saved marks");
    }
    if (state.startsOver() || state.lapse().isPresent()) {
      throw new Doubt("The next run reads this table afresh. Run the pipeline first.");
    }
    return state.mark();
  }

  ZoneId zone() {
    return subject.pipeline().sourceTimeZone();
  }

  /** Something asked of the source. */
  interface Question<T> {
    T of(Origin origin) throws SQLException;
  }

  synchronized <T> T ask(Question<T> question, TableBinding table) {
    try {
      return question.of(leader);
    } catch (SQLException e) {
      throw leader.explain(e, "reading " + table.source());
    }
  }

  /** Reads rows as they are now, over a connection of their own. */
  void read(
      TableBinding binding,
      Relation table,
      List<SourceField> fields,
      Condition where,
      Consumer<SourceRow> rows) {
    String sql = ask(origin -> origin.select(table, fields), binding) + where.where();
    try (Origin reader = Origin.of(settings);
        PreparedStatement statement = ask(origin -> join(reader), binding).prepareStatement(sql)) {
      for (int i = 0; i < where.parameters().size(); i++) {
        statement.setString(i + 1, where.parameters().get(i));
      }
      statement.setFetchSize(FetchSize.FIRST);
      ResultSet result = statement.executeQuery();
      List<Origin.Reader> readers = new ArrayList<>();
      for (SourceField field : fields) {
        readers.add(reader.reader(field, result, readers.size() + 1));
      }
      TableEncoder encoder = new TableEncoder(binding, zone());
      List<String> names = fields.stream().map(SourceField::name).toList();
      FetchSize fetchSize = new FetchSize();
      @Nullable Object[] values = new Object[fields.size()];
      while (result.next()) {
        for (int i = 0; i < values.length; i++) {
          values[i] = readers.get(i).read(result, i + 1);
        }
        SourceRow row =
            SourceRow.of(op -> encoder.encodeValues(op, names, values, Position.SNAPSHOT, 0));
        fetchSize.fit(result, row.change() == null ? 0 : row.keyed().tuple().length);
        rows.accept(row);
      }
    } catch (SQLException e) {
      throw leader.explain(e, "reading " + binding.source());
    }
  }

  private Connection join(Origin reader) throws SQLException {
    try {
      return reader.join(leader.freeze(), true);
    } finally {
      leader.thaw();
    }
  }

  private Extraction extraction(TableBinding table) {
    return Objects.requireNonNull(subject.mapping(table).extraction());
  }

  @Override
  public void close() {
    leader.close();
  }
}
