package espelho.lab.soak;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.lab.postgres.PostgresServer;
import espelho.lab.postgres.TestDatabase;
import espelho.model.Op;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The auditor fetches only changed rows, and must still detect every violation. */
class ReplicaAuditorIT {
  private final BankWorkload bank = new BankWorkload(3_000, 1);
  private final SoakLog log =
      new SoakLog(new PrintStream(OutputStream.nullOutputStream(), false, StandardCharsets.UTF_8));
  private final TestDatabase database =
      PostgresServer.shared()
          .createDatabase(
              Arrays.stream(AccountTable.values())
                      .map(this::initialRowsSql)
                      .collect(Collectors.joining())
                  + TallyTable.TARGET_DDL);
  private boolean mayBeSplit;
  private final ReplicaAuditor auditor =
      new ReplicaAuditor(bank, () -> database, true, true, () -> true, version -> mayBeSplit, log);

  @TempDir private Path folder;

  @BeforeEach
  void readInitialRows() {
    auditor.read();
  }

  @AfterEach
  void close() {
    auditor.close();
  }

  @Test
  void theBanksOwnTransactionsTearNothing() {
    for (int read = 0; read < 10; read++) {
      StringBuilder sql = new StringBuilder();
      for (int i = 0; i < 30; i++) {
        bank.nextTransaction().forEach(change -> sql.append(statements(change)));
      }
      commit(sql.toString());
    }

    assertThat(log.problems()).isEmpty();
    assertThat(auditor.statesSeen()).isEqualTo(10);
    assertThat(auditor.newestVersion()).isEqualTo(bank.version());
  }

  @Test
  void halfATransferIsTorn() {
    commit("update numbered set balance = balance + 1 where id = 500");

    assertTornOnce("the balances sum to 3000001");
  }

  @Test
  void aWrongSumIsExcusedOnlyWhileACommitMayBeSplit() {
    mayBeSplit = true;
    commit("update numbered set balance = balance + 1 where id = 500");
    assertThat(auditor.readsInSplits()).isOne();

    mayBeSplit = false;
    auditor.read();

    assertTornOnce("the balances sum to 3000001");
  }

  @Test
  void aRowThatGoesBackIsTorn() {
    commit(setVersion(5));
    commit(setVersion(4));

    assertTornOnce("older than version 5");
  }

  @Test
  void aRowThatReturnsIsTornEvenIfTheBankNeverDeletedIt() {
    commit("delete from numbered where id = 500; update numbered set balance = 2000 where id = 1");
    commit(
        "insert into numbered values (500, 500, 1000, 0);"
            + "update numbered set balance = 1000 where id = 1");

    assertTornOnce("older than version 1");
  }

  @Test
  void aRowThatTheBankDeletedMayNotReturn() {
    List<AccountChange> closing;
    do {
      closing = bank.nextTransaction();
      commit(closing.stream().map(ReplicaAuditorIT::statements).collect(Collectors.joining()));
    } while (closing.get(0).op() != Op.DELETE
        || closing.size() != 2
        || closing.get(1).op() != Op.UPDATE);
    AccountRow gone = closing.get(0).account();

    commit(insert(new AccountRow(gone.table(), gone.id(), gone.code(), 0, gone.version())));

    assertTornOnce("1 rows went back");
  }

  @Test
  void rowsMayGoBackToARestoredDumpAndNoFurther() {
    commit(setVersion(3));
    ReplicaAuditor.SavedVersions beforeDump = auditor.saveVersions();
    commit(setVersion(5));
    database.dump(folder.resolve("dump"));
    commit(setVersion(9));

    auditor.replaceTarget(beforeDump, this::restore);
    assertThat(log.problems()).isEmpty();
    assertThat(auditor.truncationCount(AccountTable.NUMBERED)).isZero();

    commit(setVersion(4));
    assertTornOnce("older than version 5");
  }

  @Test
  void aCopyThatIsOlderThanTheFaultIsTorn() {
    database.dump(folder.resolve("dump"));
    commit(setVersion(3));

    auditor.replaceTarget(auditor.saveVersions(), this::restore);

    assertTornOnce("older than version 3");
  }

  @Test
  void anEmptyingAfterARestoreIsCounted() {
    database.dump(folder.resolve("dump"));
    auditor.replaceTarget(auditor.saveVersions(), this::restore);

    commit("create temp table kept as table cards; truncate cards; insert into cards table kept");

    assertThat(auditor.truncationCount(AccountTable.CARDS)).isOne();
  }

  @Test
  void aRowFromOutsideTheFilterIsTorn() {
    commit("insert into filtered values (-1, -1, 7, 0)");

    assertTornOnce("the balances sum to 3000007");
  }

  @Test
  void aHashIsTheOneThatOpensslGives() {
    assertThat(AccountTable.HASHED.targetKey("731.905.468-Acct1"))
        .isEqualTo("e5d7c9a8352d2e23c329559f892942bf54732ebb097ce8b80e918b457b83d84b");
  }

  @Test
  void wholeRefreshesTearNothing() {
    commit(refresh(200));
    commit(refresh(230));

    assertThat(log.problems()).isEmpty();
    assertThat(auditor.tally().refreshes()).isEqualTo(2);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      value = {
        "delete from tally where ctid = (select min(ctid) from tally where step = 0); are not the",
        "insert into tally select * from tally where step = 3; are not the",
        "update tally set label = '' where label is null; are not the",
        "delete from tally; tally is empty"
      })
  void aRefreshWithOtherRowsIsTorn(String damage, String reason) {
    commit(refresh(200) + damage);

    assertTornOnce(reason);
  }

  @Test
  void aRefreshMayGoBackOnlyToARestoredDump() {
    commit(refresh(200));
    ReplicaAuditor.SavedVersions beforeDump = auditor.saveVersions();
    commit(refresh(210));
    database.dump(folder.resolve("dump"));
    commit(refresh(220));

    auditor.replaceTarget(beforeDump, this::restore);
    assertThat(log.problems()).isEmpty();

    commit(refresh(205));
    assertTornOnce("tally went back from generation 210 to 205");
  }

  private static String refresh(long generation) {
    return TallyTable.rows(generation).stream()
        .map(
            row ->
                "(%d, %s)"
                    .formatted(row.step(), row.label() == null ? "null" : "'" + row.label() + "'"))
        .collect(Collectors.joining(", ", "delete from tally; insert into tally values ", ";"));
  }

  private void restore() {
    database.restore(folder.resolve("dump"), database.server());
  }

  private void commit(String sql) {
    database.execute(sql);
    auditor.read();
  }

  private void assertTornOnce(String reason) {
    assertThat(log.problems()).singleElement().asString().contains(reason);
    assertThat(auditor.tornReads()).isOne();
  }

  private String initialRowsSql(AccountTable table) {
    return "create table %s (id %s primary key, code int8 unique, balance int8, version int8);"
            .formatted(table.tableName(), table.targetKeyType)
        + bank.accounts(table).stream().map(ReplicaAuditorIT::insert).collect(Collectors.joining());
  }

  private static String setVersion(int version) {
    return "update numbered set version = " + version + " where id = 500";
  }

  private static String statements(AccountChange change) {
    AccountRow account = change.account();
    return "delete from %s where id = '%s';"
            .formatted(account.table().tableName(), account.inTarget().id())
        + (change.op() == Op.DELETE ? "" : insert(account));
  }

  private static String insert(AccountRow row) {
    return "insert into %s values ('%s', %d, %d, %d);"
        .formatted(
            row.table().tableName(), row.inTarget().id(), row.code(), row.balance(), row.version());
  }
}
