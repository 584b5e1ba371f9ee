package espelho.encode;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.model.RowKey;
import java.util.stream.Stream;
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
}
