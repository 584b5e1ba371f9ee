package espelho.lab.sqlserver.engine;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** One row's change in the log: an insert has no {@code before}, a delete no {@code after}. */
record LoggedChange(
    Table table,
    List<Column> columns,
    Lsn sequence,
    int command,
    Object @Nullable [] before,
    Object @Nullable [] after) {}
