package espelho.encode;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.model.Change;
import espelho.model.ColumnNameRules;
import espelho.model.ColumnType;
import espelho.model.KafkaOffset;
import espelho.model.Op;
import espelho.model.SourcePosition;
import espelho.model.TableBinding;
import espelho.model.TableName;
import espelho.model.TargetColumn;
import espelho.model.TupleLayout;
import java.nio.charset.StandardCharsets;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Builds bindings from type names as they are written in DDL. */
public final class TestColumns {
  static final TableName SOURCE = new TableName("dbo", "Pedidos");
  static final TableName TARGET = new TableName("vendas", "pedidos");
  static final SourcePosition AT = new KafkaOffset("erp", 2, 41);

  private static final Pattern TYPE = Pattern.compile("(\\w+)(?:\\((\\d+)(?:,(-?\\d+))?\\))?");

  private TestColumns() {}

  static ColumnType type(String declared) {
    if (declared.endsWith("[]")) {
      ColumnType element = type(declared.substring(0, declared.length() - 2));
      return new ColumnType("_" + element.name(), declared, element.modifier(), false, element);
    }
    Matcher parts = TYPE.matcher(declared);
    assertThat(parts.matches()).isTrue();
    String name = parts.group(1);
    int modifier = parts.group(2) == null ? -1 : Integer.parseInt(parts.group(2));
    if (parts.group(3) != null) {
      modifier = ((modifier << 16) | (Integer.parseInt(parts.group(3)) & 0x7ff)) + 4;
    } else if (modifier >= 0 && name.endsWith("char")) {
      modifier += 4;
    }
    return new ColumnType(name, declared, modifier, false, null);
  }

  /** Each column is {@code name type}, then {@code key} or {@code generated} if it is one. */
  static TableBinding binding(ColumnNameRules rules, String... definitions) {
    List<TargetColumn> columns = new ArrayList<>();
    List<TargetColumn> key = new ArrayList<>();
    for (String definition : definitions) {
      String[] words = definition.split(" ", -1);
      boolean generated = definition.endsWith(" generated");
      TargetColumn column =
          new TargetColumn(columns.size() + 1, words[0], type(words[1]), false, false, generated);
      columns.add(column);
      if (definition.endsWith(" key")) {
        key.add(column);
      }
    }
    return new TableBinding(SOURCE, TARGET, columns, key, rules);
  }

  public static TableEncoder encoder(String... definitions) {
    return new TableEncoder(binding(ColumnNameRules.AS_IS, definitions), ZoneOffset.UTC);
  }

  public static Change encode(TableEncoder encoder, String json) {
    return encoder.encodeJson(Op.UPDATE, json.getBytes(StandardCharsets.UTF_8), AT, 0);
  }

  /** A row whose second column, {@code v}, has this type and JSON value. */
  static Change encodeOne(String type, String json) {
    return encode(encoder("id int4 key", "v " + type), "{\"id\":1,\"v\":" + json + "}");
  }

  static byte[] field(Change change, int index) {
    int start = TupleLayout.HEADER_BYTES;
    for (int skipped = 0; skipped < index; skipped++) {
      start = TupleLayout.fieldEnd(change.tuple(), start);
    }
    return Arrays.copyOfRange(
        change.tuple(), start + 4, TupleLayout.fieldEnd(change.tuple(), start));
  }

  static String text(Change change, int index) {
    return new String(field(change, index), StandardCharsets.UTF_8);
  }
}
