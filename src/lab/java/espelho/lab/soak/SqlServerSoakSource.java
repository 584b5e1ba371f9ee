package espelho.lab.soak;

import espelho.lab.kafka.KafkaBroker;
import espelho.lab.pipeline.PipelineYaml;
import espelho.lab.sqlserver.SqlServerStandIn;
import espelho.lab.sqlserver.engine.Database;
import espelho.lab.sqlserver.engine.Table;
import espelho.lab.sqlserver.engine.Transaction;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The bank in the SQL Server stand-in. */
final class SqlServerSoakSource implements SoakSource {
  private final SqlServerStandIn server = SqlServerStandIn.start();
  private final Database database = server.createDatabase("bank");
  private final FaultProxy proxy = new FaultProxy(server::port);
  private final Map<AccountTable, Table> tables = new EnumMap<>(AccountTable.class);
  private final int chunkRows;

  SqlServerSoakSource(BankWorkload bank) {
    chunkRows = bank.rowsPerPiece();
    for (AccountTable book : AccountTable.values()) {
      Table table =
          database
              .table("dbo", book.table())
              .column("id", book.sourceKeyType)
              .column("code", "bigint not null")
              .column("balance", "bigint not null")
              .column("version", "bigint not null")
              .column("note", "nvarchar(80) not null")
              .primaryKey("id")
              .uniqueIndex(book.table() + "_code", "code")
              .create();
      database.transaction(tx -> bank.accounts(book).forEach(a -> tx.insertNamed(table, a.row())));
      database.cdc().enable(table);
      tables.put(book, table);
    }
  }

  @Override
  public void describe(PipelineYaml pipeline) {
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
    database.transaction(tx -> transaction.forEach(posting -> post(tx, posting)));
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
  public void close() {
    proxy.close();
    server.close();
  }

  private void post(Transaction tx, AccountChange posting) {
    AccountRow account = posting.account();
    Table table = tables.get(account.book());
    switch (posting.op()) {
      case UPDATE -> tx.update(table, List.of(account.id()), account.row());
      case DELETE -> tx.delete(table, account.id());
      default -> tx.insertNamed(table, account.row());
    }
  }
}
