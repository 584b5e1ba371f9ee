package espelho.ops.schema.plan;

import espelho.connector.sqlserver.SqlServerTypes;
import espelho.model.Mask;
import espelho.model.SourceColumn;
import espelho.model.SourceTypeCategory;
import espelho.ops.schema.expression.MappedColumn;
import espelho.ops.schema.expression.UntranslatableException;
import java.util.List;
import java.util.Optional;

/**
 * Decides whether a foreign key survives the masks of its columns. A hash is that of a value's
 * text, so two hashes are equal only if the values are spelt alike.
 */
final class MaskedForeignKey {
  private static final String EXACT_MATCH =
      "Its columns are hashed, so a value must be spelt exactly as its parent's: case, trailing blanks and time zone offsets count.";

  /** The types in which SQL Server takes different texts for one value. */
  private static final String LOOSELY_COMPARED = "n?(var)?char|datetimeoffset|sql_variant";

  private MaskedForeignKey() {}

  /** Throws unless it survives. Returns a remark if it may be stricter than the source's. */
  static String check(
      MappedTable table,
      List<MappedColumn> columns,
      MappedTable parent,
      List<MappedColumn> referenced)
      throws UntranslatableException {
    String remark = "";
    for (int i = 0; i < columns.size(); i++) {
      SourceColumn own = columns.get(i).source();
      SourceColumn other = referenced.get(i).source();
      Optional<Mask> ownMask = table.maskOf(own);
      Optional<Mask> otherMask = parent.maskOf(other);
      if (ownMask.isEmpty() && otherMask.isEmpty()) {
        continue;
      }
      if (!ownMask.equals(Optional.of(Mask.HASH)) || !ownMask.equals(otherMask)) {
        throw new UntranslatableException(
            "%s has %s, and %s has %s. Their values match only if both are hashed, or neither is masked."
                .formatted(
                    table.nameOf(own.name()),
                    describe(ownMask),
                    parent.nameOf(other.name()),
                    describe(otherMask)));
      }
      if (!textForm(own).equals(textForm(other))) {
        throw new UntranslatableException(
            "%s is %s, and %s is %s, so equal values may have different texts, and different hashes."
                .formatted(
                    table.nameOf(own.name()),
                    SqlServerTypes.declared(own),
                    parent.nameOf(other.name()),
                    SqlServerTypes.declared(other)));
      }
      if (own.type().matches(LOOSELY_COMPARED)) {
        remark = EXACT_MATCH;
      }
    }
    return remark;
  }

  private static String describe(Optional<Mask> mask) {
    return mask.map(it -> "the mask " + it).orElse("no mask");
  }

  /** The same for two types that write a value alike. */
  private static String textForm(SourceColumn column) {
    if (column.kind() == SourceTypeCategory.INTEGER
        || column.kind() == SourceTypeCategory.DECIMAL) {
      return "number with scale " + column.scale();
    }
    return column.type().endsWith("varchar") ? "unpadded text" : column.postgresType();
  }
}
