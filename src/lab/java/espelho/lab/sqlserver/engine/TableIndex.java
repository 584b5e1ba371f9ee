package espelho.lab.sqlserver.engine;

import java.util.List;

/** A unique index. A table's first index is its clustered one. */
public record TableIndex(String name, List<String> columns, boolean primaryKey) {}
