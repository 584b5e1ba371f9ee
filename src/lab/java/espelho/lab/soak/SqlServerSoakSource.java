package espelho.lab.soak;

import espelho.lab.kafka.KafkaBroker;
import espelho.lab.pipeline.PipelineYaml;
import espelho.lab.sqlserver.SqlServerStandIn;
import espelho.lab.sqlserver.engine.Database;
import espelho.lab.sqlserver.engine.Table;
import espelho.lab.sqlserver.engine.TableBuilder;
import espelho.lab.sqlserver.engine.Transaction;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Writes the workload to tables of the SQL Server stand-in. */
final class SqlServerSoakSource implements SoakSource {
  private final SqlServerStandIn server = SqlServerStandIn.start();
  private final Database database = server.createDatabase("bank");
  private final FaultProxy proxy = new FaultProxy(server::port);
  private final Map<AccountTable, Table> tables = new EnumMap<>(AccountTable.class);
  private final int chunkRows;
  private final FilteredSourceTable filtered;
  private final TallyTable tally = new TallyTable(database);

  SqlServerSoakSource(BankWorkload bank) {
    chunkRows = bank.rowsPerChunk();
    for (AccountTable table : AccountTable.values()) {
      tables.put(table, create(table));
    }
    filtered = new FilteredSourceTable(tables.get(AccountTable.FILTERED));
    tables.forEach(
        (table, sourceTable) -> {
          List<AccountRow> accounts = bank.accounts(table);
          database.transaction(
              tx -> {
                if (table == AccountTable.FILTERED) {
                  filtered.load(tx, accounts);
                } else {
                  accounts.forEach(account -> tx.insertNamed(sourceTable, account.toMap()));
                }
              });
          database.cdc().enable(sourceTable);
        });
  }

  /** A row outside the filter keeps its code, so there it is unique only in the target. */
  private Table create(AccountTable table) {
    TableBuilder builder =
        database
            .table("dbo", table.tableName())
            .column("id", table.sourceKeyType)
            .column("code", "bigint not null")
            .column("balance", "bigint not null")
            .column("version", "bigint not null")
            .column("note", "nvarchar(80) not null")
            .primaryKey("id");
    return table == AccountTable.FILTERED
        ? builder.column(FilteredSourceTable.TENANT, "int").create()
        : builder.uniqueIndex(table.tableName() + "_code", "code").create();
  }

  @Override
  public void configure(PipelineYaml pipeline) {
    configureCapture(pipeline);
    TallyTable.configure(pipeline);
  }

  /** Leaves out the queried table, which a publisher cannot have. */
  void configureCapture(PipelineYaml pipeline) {
    HashedKeys.configure(pipeline);
    FilteredSourceTable.configure(pipeline);
    pipeline
        .from(server, database)
        .source("port", proxy.port())
        .source("chunk_rows", chunkRows)
        .source("properties", Map.of("encrypt", "false", "socketTimeout", "5000"));
  }

  @Override
  public FaultProxy proxy() {
    return proxy;
  }

  @Override
  public void commit(List<AccountChange> transaction) {
    database.transaction(tx -> transaction.forEach(change -> apply(tx, change)));
  }

  @Override
  public boolean keepsTransactions() {
    return true;
  }

  @Override
  public Optional<KafkaBroker> broker() {
    return Optional.empty();
  }

  @Override
  public Optional<TallyTable> tally() {
    return Optional.of(tally);
  }

  @Override
  public void close() {
    proxy.close();
    server.close();
  }

  private void apply(Transaction tx, AccountChange change) {
    AccountRow account = change.account();
    if (account.table() == AccountTable.FILTERED) {
      filtered.apply(tx, change);
      return;
    }
    Table sourceTable = tables.get(account.table());
    switch (change.op()) {
      case UPDATE -> tx.update(sourceTable, List.of(account.id()), account.toMap());
      case DELETE -> tx.delete(sourceTable, account.id());
      default -> tx.insertNamed(sourceTable, account.toMap());
    }
  }
}
