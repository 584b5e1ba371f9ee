package espelho.ops.verify;

import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.write.RowImage;
import espelho.ops.verify.DigestSpool.Entry;
import espelho.query.store.QuarantineReader;
import java.sql.SQLException;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;

/** Reads the digests of a target table without a key. With no key to page by, it uses a cursor. */
record KeylessRowReader(ComparedColumns compared, PostgresSession session) {
  private static final int PAGE_ROWS = 10_000;

  /** Reads the table as of one moment. {@code proceed} is asked after each page. */
  void scan(Consumer<Entry> rows, BooleanSupplier proceed) throws SQLException {
    scan(compared.table().only(), rows, proceed);
  }

  void scanQuarantine(QuarantineReader quarantine, Consumer<Entry> rows) throws SQLException {
    scan(
        quarantine.values(compared.columns()),
        rows,
        () -> true,
        compared.table().name().toString());
  }

  private void scan(
      String relation, Consumer<Entry> rows, BooleanSupplier proceed, Object... parameters)
      throws SQLException {
    session.inTransaction(
        () -> {
          session.execute(
              "declare digests no scroll cursor for select %s from %s t"
                  .formatted(RowImage.digest(compared.columns(), "t."), relation),
              parameters);
          List<Entry> page;
          do {
            page =
                session.query(
                    "fetch " + PAGE_ROWS + " from digests",
                    row -> Entry.keyless(RowDigest.of(row.getBytes(1))));
            page.forEach(rows);
          } while (proceed.getAsBoolean() && page.size() == PAGE_ROWS);
        });
  }
}
