package espelho.tools.verify;

import espelho.model.TableBinding;
import espelho.postgres.LiveTables;
import espelho.postgres.Session;
import espelho.tools.Subject;
import java.sql.SQLException;
import java.util.List;

/** The transactions of a repair. */
record RepairWrites(Subject subject, LiveTables tables) {

  /** Commits the work only if the table is unchanged, still this pipeline's, and not sealed. */
  <T> T commit(TableBinding table, Session.Work<T> work) throws SQLException {
    return tables.transaction(
        subject.session(),
        List.of(table.source()),
        () -> {
          T result = work.run();
          subject.claims(List.of(table)).requireWritable();
          return result;
        });
  }
}
