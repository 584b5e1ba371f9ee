package espelho.connector.postgres.write;

import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.session.BinaryArrayParameter;
import espelho.connector.postgres.session.RoundedValueException;
import espelho.encode.NarrowedTypeCheck;
import espelho.model.Batch;
import espelho.model.RowShape;
import espelho.model.TableName;
import espelho.model.TargetColumn;
import espelho.model.TupleLayout;
import espelho.model.WireType;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A field of a stored batch, matched to the column as it is now.
 *
 * @param position the field's place in each tuple
 * @param wire the format that it was stored in
 */
record BatchColumn(int position, WireType wire, CatalogTable.Column column) {
  /** Leaves out fields whose column has since been dropped or become generated. */
  static List<BatchColumn> match(RowShape shape, CatalogTable table) {
    Map<String, CatalogTable.Column> unclaimed = new HashMap<>();
    table.columns().forEach(column -> unclaimed.put(column.name(), column));
    List<Optional<CatalogTable.Column>> byName = new ArrayList<>();
    shape
        .fields()
        .forEach(field -> byName.add(Optional.ofNullable(unclaimed.remove(field.name()))));
    List<BatchColumn> slots = new ArrayList<>();
    for (int position = 0; position < shape.size(); position++) {
      RowShape.Field field = shape.fields().get(position);
      CatalogTable.Column column =
          byName.get(position).or(() -> renamed(field, unclaimed.values())).orElse(null);
      if (column != null && !column.target().generated()) {
        slots.add(new BatchColumn(position, field.type(), column));
      }
    }
    return slots;
  }

  /** A batch does not record the column sizes that it was encoded for, so its values are tested. */
  static void rejectRounding(Batch batch, List<BatchColumn> slots) throws RoundedValueException {
    int fields = batch.shape().size();
    @Nullable NarrowedTypeCheck[] tests = new NarrowedTypeCheck[fields];
    TargetColumn[] targets = new TargetColumn[fields];
    boolean any = false;
    for (BatchColumn slot : slots) {
      TargetColumn target = slot.column().target();
      targets[slot.position()] = target;
      tests[slot.position()] = NarrowedTypeCheck.of(slot.wire(), target.type()).orElse(null);
      any |= tests[slot.position()] != null;
    }
    byte[] tuples = batch.tuples();
    for (int at = 0; any && at < tuples.length; ) {
      at += TupleLayout.HEADER_BYTES;
      for (int field = 0; field < fields; field++) {
        int from = at + Integer.BYTES;
        at = TupleLayout.fieldEnd(tuples, at);
        NarrowedTypeCheck test = tests[field];
        if (test != null && at > from && test.wouldRound(tuples, from, at)) {
          throw new RoundedValueException(targets[field]);
        }
      }
    }
  }

  private static Optional<CatalogTable.Column> renamed(
      RowShape.Field field, Collection<CatalogTable.Column> unclaimed) {
    return unclaimed.stream()
        .filter(column -> column.target().ordinal() == field.ordinal())
        .filter(column -> column.target().type().wireType() == field.type())
        .findFirst();
  }

  /** Whether the stored bytes are the column's own binary format. */
  boolean isNative() {
    return wire != WireType.LITERAL && wire == column.target().type().wireType();
  }

  /**
   * Whether the value still means what the source sent. An instant needs the source's zone, a date
   * would cut a timestamp, and bytes and text have no one spelling for each other.
   */
  boolean keepsMeaning() {
    WireType now = column.target().type().wireType();
    if (wire == now || wire == WireType.LITERAL) {
      return true;
    }
    return switch (now) {
      case TIMESTAMPTZ, DATE, TIME, BYTEA -> false;
      default -> wire != WireType.BYTEA;
    };
  }

  String name() {
    return column.quoted();
  }

  String alias() {
    return "c" + (position + 1);
  }

  /**
   * The parameter's elements in the column's base type. Sizes and domains are left to the
   * assignment, which refuses what a cast would cut.
   */
  String values() {
    String wireType = BinaryArrayParameter.typeName(wire);
    String elements = "pg_catalog.unnest(?::pg_catalog." + wireType + "[])";
    TableName base = column.baseType();
    if (base.equals(new TableName("pg_catalog", wireType))) {
      return elements;
    }
    // Every type can be read from text, which refuses where a direct cast would round.
    return column.fromText(wireType.equals("text") ? elements : elements + "::pg_catalog.text");
  }

  /** Compares the table's row {@code t} with the batch's row {@code s} as the index does. */
  String matches() {
    return column.equalTo("t." + name(), "s." + alias());
  }
}
