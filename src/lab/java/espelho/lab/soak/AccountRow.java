package espelho.lab.soak;

import java.util.LinkedHashMap;
import java.util.Map;

/**
 * One account of the {@link BankWorkload}, as a row.
 *
 * @param code a unique column whose values move from one account to another
 * @param version the number of the last transaction that wrote the row
 */
record AccountRow(AccountTable table, Object id, long code, long balance, long version) {
  Map<String, Object> toMap() {
    Map<String, Object> row = new LinkedHashMap<>();
    row.put("id", id);
    row.put("code", code);
    row.put("balance", balance);
    row.put("version", version);
    row.put("note", "Saldo de " + balance + " após a transação " + version);
    return row;
  }

  /** The row that the target must have for this one of the source. */
  AccountRow inTarget() {
    return new AccountRow(table, table.targetKey(id), code, balance, version);
  }
}
