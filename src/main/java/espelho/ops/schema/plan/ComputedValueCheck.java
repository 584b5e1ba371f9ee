package espelho.ops.schema.plan;

import espelho.connector.postgres.session.BinaryArrayParameter;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SqlNames;
import espelho.connector.sqlserver.SqlServerErrors;
import espelho.connector.sqlserver.SqlServerSession;
import espelho.connector.sqlserver.schema.RowSample;
import espelho.encode.TableEncoder;
import espelho.model.Batch;
import espelho.model.BatchBuilder;
import espelho.model.ColumnNameRules;
import espelho.model.EspelhoException;
import espelho.model.Op;
import espelho.model.RowShape;
import espelho.model.SourceColumn;
import espelho.model.SourcePosition;
import espelho.model.TableBinding;
import espelho.model.TableName;
import espelho.model.TargetColumn;
import espelho.ops.schema.expression.MappedColumn;
import espelho.ops.schema.expression.Translation;
import espelho.ops.schema.expression.UntranslatableException;
import espelho.query.source.SqlCondition;
import espelho.report.PluralFormat;
import java.sql.SQLException;
import java.time.ZoneId;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Compares a translated computed column with the source's own values. Each sampled row brings its
 * inputs along, encoded as the job would, so the target's rows and their lag play no part. Only
 * what may be replicated is sampled: the filter applies, and no masked column has a translation.
 */
record ComputedValueCheck(SqlServerSession source, PostgresSession target, ZoneId sourceTimeZone) {

  /** Returns how many rows were compared. Throws if one differs, or cannot be compared. */
  int check(MappedTable table, MappedColumn computed, Translation value)
      throws SQLException, UntranslatableException {
    List<MappedColumn> columns =
        Stream.concat(value.columns().stream(), Stream.of(computed)).toList();
    List<@Nullable Object[]> rows =
        sample(table, columns.stream().map(MappedColumn::source).toList());
    if (rows.isEmpty()) {
      return 0;
    }
    String sql =
        "(select %s offset 0) t where %s"
            .formatted(
                SqlNames.join(columns, ", ", ComputedValueCheck::unnested),
                differs(computed, SqlNames.quote(computed.name()), value.sql()));
    long differing;
    try {
      differing =
          target.count(sql, BinaryArrayParameter.transpose(encode(table, columns, rows)).toArray());
    } catch (SQLException e) {
      ExpressionProbe.throwIfTransient(e);
      throw new UntranslatableException(
          "Its translation fails on a sample of the source's rows: "
              + PostgresErrors.describe(e)
              + ".");
    }
    if (differing > 0) {
      throw new UntranslatableException(
          "Its translation differs from the source's own value in %d of %s."
              .formatted(differing, PluralFormat.count(rows.size(), "sampled row")));
    }
    return rows.size();
  }

  /** SQL that tells whether an expression would store anything but a given value in a column. */
  static String differs(MappedColumn column, String stored, String expression) {
    // A cast to varchar(n) would cut a value that the column refuses.
    String computed =
        column.type().name().equals("varchar")
            ? "(" + expression + ")"
            : ExpressionProbe.cast(expression, column);
    return "%s::text IS DISTINCT FROM %s::text".formatted(stored, computed);
  }

  private List<@Nullable Object[]> sample(MappedTable table, List<SourceColumn> columns)
      throws UntranslatableException {
    try {
      return RowSample.read(
          source,
          table.source,
          columns,
          SqlCondition.filter(table.mapping.shaping().filter()).where());
    } catch (SQLException e) {
      EspelhoException failure = SqlServerErrors.explain(source.settings(), e);
      // Another login, or a later try, would succeed; so these must not pass for a verdict.
      if (failure.isTransient()
          || SqlServerErrors.isDenied(e)
          || SqlServerErrors.isMissingName(e)) {
        throw failure;
      }
      source.disconnect();
      throw new UntranslatableException(
          "It cannot be checked, since the source fails to compute it for a sample of its own rows (error "
              + e.getErrorCode()
              + ").");
    }
  }

  private Batch encode(MappedTable table, List<MappedColumn> columns, List<@Nullable Object[]> rows)
      throws UntranslatableException {
    List<TargetColumn> fields =
        IntStream.range(0, columns.size())
            .mapToObj(
                i -> new TargetColumn(i + 1, "c" + i, columns.get(i).type(), false, false, false))
            .toList();
    TableName name = table.source.name();
    TableEncoder encoder =
        new TableEncoder(
            new TableBinding(name, table.target.name(), fields, List.of(), ColumnNameRules.AS_IS),
            sourceTimeZone);
    List<String> names = fields.stream().map(TargetColumn::name).toList();
    BatchBuilder batch =
        new BatchBuilder(
            name, Batch.Kind.LOAD, new RowShape(fields.stream().map(TargetColumn::field).toList()));
    try {
      for (@Nullable Object[] row : rows) {
        batch.add(
            encoder.encodeValues(Op.READ, names, row, SourcePosition.SNAPSHOT, 0).tuple(),
            SourcePosition.SNAPSHOT);
      }
    } catch (EspelhoException e) {
      throw new UntranslatableException(
          "It cannot be checked, since a sampled source row does not fit the target's types.");
    }
    return batch.build();
  }

  private static String unnested(MappedColumn column) {
    return "unnest(?::%s[])::%s as %s"
        .formatted(
            BinaryArrayParameter.typeName(column.type().wireType()),
            column.type().declared(),
            SqlNames.quote(column.name()));
  }
}
