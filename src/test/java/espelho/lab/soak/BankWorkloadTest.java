package espelho.lab.soak;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.model.Op;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class BankWorkloadTest {
  private final BankWorkload bank = new BankWorkload(3_001, 1);

  @Test
  void opensWithAtLeastTheRowsAskedFor() {
    assertThat(accounts()).hasSize(3_005);
  }

  @Test
  void codesPassBetweenKeysAndAreNeverHeldTwice() {
    Map<Object, Long> codes = new HashMap<>();
    Map<Long, Object> lastHolders = new HashMap<>();
    for (AccountRow account : accounts()) {
      codes.put(account.id(), account.code());
      lastHolders.put(account.code(), account.id());
    }
    Map<Op, Integer> moves = new HashMap<>();

    for (int transaction = 0; transaction < 2_000; transaction++) {
      for (AccountChange change : bank.nextTransaction()) {
        AccountRow account = change.account();
        codes.remove(account.id());
        if (change.op() != Op.DELETE) {
          Object last = lastHolders.put(account.code(), account.id());
          if (last != null && !last.equals(account.id())) {
            assertThat(codes.getOrDefault(last, 0L)).isNotEqualTo(account.code());
            moves.merge(change.op(), 1, Integer::sum);
          }
          codes.put(account.id(), account.code());
        }
      }
    }

    assertThat(moves.get(Op.UPDATE)).isGreaterThan(200);
    assertThat(moves.get(Op.CREATE)).isGreaterThan(100);
    assertThat(accounts().stream().mapToLong(AccountRow::balance).sum())
        .isEqualTo(bank.totalBalance());
  }

  private List<AccountRow> accounts() {
    return Arrays.stream(AccountTable.values())
        .flatMap(table -> bank.accounts(table).stream())
        .toList();
  }
}
