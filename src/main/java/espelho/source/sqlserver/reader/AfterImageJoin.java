package espelho.source.sqlserver.reader;

import static espelho.connector.sqlserver.SqlServerSession.quote;
import static java.util.stream.Collectors.joining;

import espelho.connector.sqlserver.CaptureInstance;
import espelho.model.SourceColumn;
import java.util.List;

/**
 * The SQL that gives an update's before image the large values that the update left unchanged.
 * Capture has them only in the after image, which is not read if the row leaves the filter.
 *
 * @param columns those to be filled in; without any, nothing is joined
 */
record AfterImageJoin(CaptureInstance instance, List<SourceColumn> columns) {

  /** Only the rows of a table without a key of its own are told apart by their large values. */
  static AfterImageJoin of(CapturedTable captured, List<SourceColumn> selected) {
    boolean needed = captured.filter().isPresent() && captured.capturedRowIdentity().isEmpty();
    return new AfterImageJoin(
        captured.instance(),
        needed
            ? selected.stream().filter(ImageDigester.OldNull::isOmittedByDesign).toList()
            : List.of());
  }

  /** The change table, with one seek of its clustered index for each before image. */
  String from() {
    if (columns.isEmpty()) {
      return instance.changeTable();
    }
    return """
        %1$s LEFT JOIN (SELECT [__$start_lsn] AS [__$after_lsn], [__$command_id] AS [__$after_command], \
        [__$seqval] AS [__$after_seqval], %2$s FROM %1$s WHERE [__$operation] = 4) AS [__$after] \
        ON [__$operation] = 3 AND [__$after_lsn] = [__$start_lsn] \
        AND [__$after_command] = [__$command_id] AND [__$after_seqval] = [__$seqval]"""
        .formatted(
            instance.changeTable(),
            columns.stream()
                .map(column -> quote(column.name()) + " AS " + alias(column))
                .collect(joining(", ")));
  }

  /** A column's entry in the select list. A value that the update wrote stays on the server. */
  String selected(SourceColumn column) {
    String name = quote(column.name());
    return columns.contains(column)
        ? "CASE WHEN [__$operation] = 3 AND sys.fn_cdc_is_bit_set(%s, [__$update_mask]) = 0 THEN %s ELSE %s END AS %3$s"
            .formatted(instance.positionOf(column) + 1, alias(column), name)
        : name;
  }

  private static String alias(SourceColumn column) {
    return "[__$after" + column.id() + "]";
  }
}
