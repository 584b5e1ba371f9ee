package espelho.encode;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import espelho.model.Change;
import espelho.model.ColumnNameRules;
import espelho.model.Op;
import espelho.model.RowKey;
import java.math.BigDecimal;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class KeyTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          int8        | 1000                   | "1e3"                       | 1001
          numeric     | 1.0                    | 1.00                        | 10
          numeric     | 0                      | -0.0                        | "NaN"
          numeric     | 10000                  | 1e4                         | -10000
          float8      | 0                      | -0.0                        | 1e-300
          float4      | NaN                    | "nan"                       | Infinity
          bpchar(4)   | "ab"                   | "ab     "                   | " ab"
          text        | "é"                    | "\\u00e9"                   | "é "
          citext      | "AÇÃO"                 | "ação"                      | "acao"
          bool        | true                   | 1                           | false
          bytea       | "YQ=="                 | "YQ"                        | "YQA="
          timestamptz | "2026-01-01T03:00:00Z" | "2026-01-01 00:00:00-03:00" | "2026-01-01"
          """)
  void keysAreEqualExactlyWhenPostgresSaysSo(String type, String one, String same, String other) {
    assertThat(key(type, one)).isEqualTo(key(type, same)).isNotEqualTo(key(type, other));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          int2      | -32768;-1;0;1;255;256;32767
          int8      | -9223372036854775808;-1;0;4294967296;9223372036854775807
          numeric   | 0.5;1;1.5;9999;10000;10001
          float8    | -1e9;-1;0;0.5;1e9
          date      | "-infinity";"1999-12-31";"2000-01-01";"2026-01-01"
          timestamp | "1970-01-01 00:00";"2000-01-01 00:00";"2000-01-01 00:00:00.000001"
          uuid      | "7fffffffffffffffffffffffffffffff";"80000000000000000000000000000000"
          """)
  void keysSortAsTheIndexDoes(String type, String ascending) {
    assertThat(Stream.of(ascending.split(";")).map(json -> key(type, json)).toList())
        .isSorted()
        .doesNotHaveDuplicates();
  }

  @ParameterizedTest
  @CsvSource({"text,ab,c,a,bc", "bytea,YWI=,Yw==,YQ==,YmM="})
  void thePartsOfACompositeKeyDoNotRunTogether(
      String type, String a, String b, String otherA, String otherB) {
    TableEncoder encoder = TestColumns.encoder("a " + type + " key", "b " + type + " key");
    String row = "{\"a\":\"%s\",\"b\":\"%s\"}";

    assertThat(TestColumns.encode(encoder, row.formatted(a, b)).key())
        .isNotEqualTo(TestColumns.encode(encoder, row.formatted(otherA, otherB)).key());
  }

  private static RowKey key(String type, String json) {
    return TestColumns.encode(TestColumns.encoder("k " + type + " key"), "{\"k\":" + json + "}")
        .key();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          timestamptz | America/Chicago     | 2026-03-08T02:00:00    | source_time_zone
          timestamptz | America/Chicago     | 2026-03-08 02:59:59.99 | source_time_zone
          timestamptz | Australia/Lord_Howe | 2026-10-04T02:15       | source_time_zone
          timestamptz | America/Sao_Paulo   | 2018-11-04T00:00       | source_time_zone
          timestamptz | Pacific/Apia        | 2011-12-30             | source_time_zone
          float4      | UTC                 | 16777217               | could merge two rows
          float4      | UTC                 | 0.123456789            | could merge two rows
          float8      | UTC                 | 9007199254740993       | could merge two rows
          """)
  void aValueThatCouldTakeAnothersKeyIsRefusedOnlyInAKey(
      String type, String zone, String value, String reason) {
    TableEncoder keyed = encoder(zone, "id int4 key", "k " + type + " key");
    for (Op op : Op.values()) {
      assertThatThrownBy(() -> encode(keyed, op, value))
          .hasMessageContainingAll("vendas.pedidos, column k", reason)
          .hasMessageNotContaining(value);
    }
    assertThat(encode(encoder(zone, "id int4 key", "k " + type), Op.READ, value).shape().size())
        .isEqualTo(2);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          timestamptz | America/Chicago   | 2026-03-08T03:00          | 2026-03-08T08:00Z
          timestamptz | America/Chicago   | 2026-03-08T02:30-06:00    | 2026-03-08T08:30Z
          timestamptz | America/Chicago   | 2026-11-01T01:30          | 2026-11-01T07:30Z
          timestamptz | America/Sao_Paulo | 2018-11-04                | 2018-11-04T03:00Z
          timestamp   | America/Chicago   | 2026-03-08T02:30          | 2026-03-08T02:30Z
          float4      | UTC               | 0.100000001               | 0.1
          float4      | UTC               | 0.10000000149011612       | 0.1
          float8      | UTC               | 0.10000000000000001       | 0.1
          """)
  void aValueWithAKeyOfItsOwnIsAccepted(String type, String zone, String value, String same) {
    TableEncoder keyed = encoder(zone, "id int4 key", "k " + type + " key");
    assertThat(encode(keyed, Op.READ, value).key()).isEqualTo(encode(keyed, Op.READ, same).key());
  }

  @Test
  void aDriversValueIsHeldToTheSameRule() {
    TableEncoder keyed = encoder("America/Chicago", "id float4 key", "k timestamptz key");
    assertThatThrownBy(() -> encode(keyed, Op.READ, LocalDateTime.parse("2026-03-08T02:30")))
        .hasMessageContaining("source_time_zone");
    TableEncoder narrow = encoder("UTC", "id int4 key", "k float4 key");
    assertThatThrownBy(() -> encode(narrow, Op.READ, 16_777_217L)).hasMessageContaining("merge");
    assertThatThrownBy(() -> encode(narrow, Op.READ, new BigDecimal("0.100000001")))
        .hasMessageContaining("merge");
  }

  private static TableEncoder encoder(String zone, String... columns) {
    return new TableEncoder(TestColumns.binding(ColumnNameRules.AS_IS, columns), ZoneId.of(zone));
  }

  private static Change encode(TableEncoder encoder, Op op, Object value) {
    return encoder.encodeValues(op, List.of("id", "k"), new Object[] {1, value}, TestColumns.AT, 0);
  }
}
