package espelho.lab.soak;

import espelho.lab.postgres.TestDatabase;
import java.util.ArrayList;
import java.util.List;

/** The target's indexes under {@code --rebuild-indexes}, which must all be back at the end. */
final class SecondaryIndexes {
  static final String BUILD_LOGGED = "Built the index";

  private static final String DDL =
      """
      alter table %1$s owner to $ROLE;
      create index %1$s_version on %1$s (version desc) include (note) with (fillfactor = 80);
      comment on index %1$s_version is 'The newest rows'' index';
      alter table %1$s cluster on %1$s_version;
      create index %1$s_note on %1$s (lower(note)) where version > 0;
      alter index %1$s_note alter column 1 set statistics 20;
      """;

  /** A constraint's index would stay in place. */
  private static final String UNIQUE_CODE =
      "alter table %1$s drop constraint %1$s_code_key; create unique index %1$s_code on %1$s (code);";

  private static final String DEFINITIONS =
      """
      select pg_get_indexdef(indexrelid), indisvalid, indisclustered, obj_description(indexrelid, 'pg_class'),
        array(select attstattarget from pg_attribute where attrelid = indexrelid order by attnum)
      from pg_index join pg_class c on c.oid = indrelid
      where c.relnamespace = 'public'::regnamespace order by 1
      """;

  private final List<String> expected;

  SecondaryIndexes(TestDatabase target) {
    StringBuilder ddl = new StringBuilder("grant create on schema public to $ROLE;");
    for (SoakTable table : SoakTable.all()) {
      ddl.append(DDL.formatted(table.tableName()));
      ddl.append(table instanceof AccountTable ? UNIQUE_CODE.formatted(table.tableName()) : "");
    }
    target.execute(ddl.toString());
    expected = target.rows(DEFINITIONS);
  }

  /** The indexes that are missing, altered or left over, and those that the job still owes. */
  List<String> differences(TestDatabase target) {
    List<String> found = target.rows(DEFINITIONS);
    List<String> differences = new ArrayList<>();
    expected.stream()
        .filter(it -> !found.contains(it))
        .forEach(it -> differences.add("lacks " + it));
    found.stream().filter(it -> !expected.contains(it)).forEach(it -> differences.add("has " + it));
    differences.addAll(
        target.rows("select 'still records ' || index_name from espelho.dropped_indexes"));
    return differences;
  }
}
