package espelho.connector.postgres.catalog;

import espelho.connector.postgres.session.SqlNames;
import espelho.model.ColumnType;
import espelho.model.TableName;
import espelho.model.TargetColumn;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A relation as the catalog describes it to the connected role. Triggers, foreign keys and {@code
 * unlogged} also cover its partitions.
 *
 * @param kind its {@code relkind}
 * @param hasInheritors other tables inherit from it
 * @param hypertable TimescaleDB routes its rows to chunks, which inherit from it
 * @param ancestors the oids of the partitioned tables that it is a partition of
 * @param partitions their names, at every level
 * @param missingPrivileges which of SELECT, INSERT, UPDATE, DELETE and TRUNCATE the role lacks
 * @param deniedSchemas the schemas of the table and its types on which the role lacks USAGE
 * @param restrictedCommands the commands that row-level security keeps from reaching every row
 */
public record CatalogTable(
    long oid,
    TableName name,
    char kind,
    long fingerprint,
    boolean unlogged,
    boolean hasInheritors,
    boolean hypertable,
    boolean rowSecurity,
    List<Long> ancestors,
    List<String> partitions,
    List<String> missingPrivileges,
    List<String> deniedSchemas,
    List<String> restrictedCommands,
    List<String> rules,
    List<Column> columns,
    List<UniqueIndex> indexes,
    List<ForeignKey> foreignKeys,
    List<Trigger> triggers) {

  /**
   * A column, with the details needed to generate SQL for it.
   *
   * @param baseType the type without domain or size, so that a cast to it never truncates
   * @param alwaysIdentity GENERATED ALWAYS AS IDENTITY, which no UPDATE can set
   * @param deniedSequence a sequence that its default needs and the role may not use, quoted
   */
  public record Column(
      TargetColumn target,
      TableName baseType,
      boolean alwaysIdentity,
      @Nullable String deniedSequence) {
    public String name() {
      return target.name();
    }

    public String quoted() {
      return SqlNames.quote(name());
    }

    public String quotedBaseType() {
      return SqlNames.quote(baseType);
    }

    /**
     * The text of money depends on the server's locale, so it is sent and read through this cast.
     * Empty for other types.
     */
    public String moneyAsNumber() {
      ColumnType element = target.type().element();
      if (element != null && element.name().equals("money")) {
        return "::pg_catalog.numeric[]";
      }
      return baseType.equals(new TableName("pg_catalog", "money")) ? "::pg_catalog.numeric" : "";
    }

    /** SQL that compares two values as the column's index does. The right has the base type. */
    public String equalTo(String left, String right) {
      ColumnType type = target.type();
      if (type.isEnum()) {
        // A domain over an enum has no operator of its own.
        return "%s::%s operator(pg_catalog.=) %s".formatted(left, quotedBaseType(), right);
      }
      String schema = type.isCitext() ? SqlNames.quote(baseType.schema()) : "pg_catalog";
      return "%s operator(%s.=) %s".formatted(left, schema, right);
    }

    /** SQL that casts the encoder's text to the base type. */
    public String fromText(String text) {
      return text + moneyAsNumber() + "::" + quotedBaseType();
    }

    /** The quoted names, separated by commas, each after a qualifier such as {@code "t."}. */
    public static String list(List<Column> columns, String qualifier) {
      return SqlNames.join(columns, ", ", column -> qualifier + column.quoted());
    }
  }

  /**
   * A unique index.
   *
   * @param ordinals its key columns, with 0 for an expression
   * @param plainEquality it compares as the columns' types do, with deterministic collations
   * @param nonUnicodeCaseFolding it has a citext column, and the database does not fold case as
   *     Unicode does
   */
  public record UniqueIndex(
      String name,
      List<Long> ordinals,
      boolean valid,
      boolean partial,
      boolean deferrable,
      boolean plainEquality,
      boolean nonUnicodeCaseFolding) {}

  /**
   * A foreign key from or to the table.
   *
   * @param fromFamily the oids of the referencing table and of the tables that it is a partition of
   */
  public record ForeignKey(String name, TableName from, List<Long> fromFamily) {}

  /** A user's enabled trigger. It fires on O (origin, the default), R (replica) or A (always). */
  public record Trigger(String name, char firing, boolean beforeRow) {}

  /** Those of these tables that one TRUNCATE can empty: no table outside them references them. */
  public static List<CatalogTable> truncatable(Collection<CatalogTable> tables) {
    List<CatalogTable> truncated = new ArrayList<>(tables);
    boolean shrunk = true;
    while (shrunk) {
      Set<Long> oids = truncated.stream().map(CatalogTable::oid).collect(Collectors.toSet());
      shrunk =
          truncated.removeIf(
              table ->
                  table.foreignKeys.stream()
                      .anyMatch(key -> Collections.disjoint(key.fromFamily(), oids)));
    }
    return truncated;
  }

  public boolean isTable() {
    return kind == 'r' || kind == 'p';
  }

  /** The columns that are not generated. */
  public List<Column> writableColumns() {
    return columns.stream().filter(column -> !column.target().generated()).toList();
  }

  public List<TargetColumn> targetColumns() {
    return columns.stream().map(Column::target).toList();
  }

  /** The table for a FROM clause: includes its partitions, but not tables that inherit from it. */
  public String only() {
    return (kind == 'p' ? "" : "only ") + SqlNames.quote(name);
  }

  /** Whether a trigger or row-level security could skip a write without an error. */
  public boolean maySkipRows() {
    return rowSecurity || !triggers.isEmpty();
  }
}
