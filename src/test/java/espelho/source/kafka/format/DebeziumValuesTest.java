package espelho.source.kafka.format;

import static espelho.source.kafka.format.DebeziumFixtures.assertBecomesADeadLetter;
import static espelho.source.kafka.format.DebeziumFixtures.assertStops;
import static espelho.source.kafka.format.DebeziumFixtures.effect;
import static espelho.source.kafka.format.DebeziumFixtures.effects;
import static espelho.source.kafka.format.DebeziumFixtures.table;
import static espelho.source.kafka.format.TestFormats.json;
import static org.assertj.core.api.Assertions.assertThat;

import espelho.lab.kafka.TestMessage;
import espelho.model.Op;
import java.nio.file.Path;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Each value must have the effect of the flat one beside it. The source's zone is -03:00. */
class DebeziumValuesTest {
  @TempDir Path folder;

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
      numeric     | 'name':'C.Decimal','parameters':{'scale':'2'} | 'YZ4='  | 249.90
      numeric     | 'name':'C.Decimal','parameters':{'scale':'2'} | 'nmI='  | -249.90
      numeric     | 'name':'C.Decimal','parameters':{'scale':'2'} | 249.90  | 249.90
      text        | 'name':'C.Decimal','parameters':{'scale':'9'} | 'AQ=='  | '0.000000001'
      numeric     | 'name':'D.data.VariableScaleDecimal' | {'scale':3,'value':'YZ4='} | 24.990
      numeric     | 'type':'string'                 | '1234'               | 1234
      numeric     | 'type':'string'                 | 'NAN'                | 'NaN'
      date        | 'name':'D.time.Date'            | 20000                | '2024-10-04'
      date        | 'name':'C.Date'                 | -719162              | '0001-01-01'
      date        | 'name':'D.time.IsoDate'         | '2017-09-15Z'        | '2017-09-15'
      time        | 'name':'D.time.Time'            | 3723004              | '01:02:03.004'
      time        | 'name':'D.time.MicroTime'       | 86400000000          | '24:00:00'
      time        | 'name':'D.time.NanoTime'        | 86399999999900       | '23:59:59.999999'
      interval    | 'name':'D.time.MicroTime'       | -90000000001         | 'PT-90000.000001S'
      interval    | 'name':'D.time.MicroDuration'   | 1500000              | 'PT1.5S'
      timestamp   | 'name':'D.time.Timestamp'       | 1529476623000        | '2018-06-20T06:37:03'
      timestamp   | 'name':'D.time.MicroTimestamp'  | 1529507596945104     | '2018-06-20T15:13:16.945104'
      timestamp   | 'name':'D.time.NanoTimestamp'   | -100                 | '1969-12-31T23:59:59.999999'
      timestamp   | 'name':'D.time.MicroTimestamp'  | 9223372036825200000  | 'infinity'
      timestamp   | 'name':'D.time.Timestamp'       | -9223372036832400000 | '-infinity'
      timestamp   | 'name':'D.time.Timestamp'       | 9223372036825200     | 'infinity'
      timestamp   | 'name':'C.Timestamp'            | -9223372036832400    | '-infinity'
      timestamp   | 'name':'D.time.MicroTimestamp'  | 9223372036825200     | '2262-04-11T23:47:16.8252'
      timestamp   | 'name':'D.time.NanoTimestamp'   | 9223372036825200000  | '2262-04-11T23:47:16.8252'
      timestamp   | 'name':'D.time.IsoTimestamp'    | '+294247-01-10T04:00:25.2Z'  | 'infinity'
      timestamp   | 'name':'D.time.IsoTimestamp'    | '+294247-01-10T04:00:25.3Z'  | '+294247-01-10T04:00:25.3'
      timestamp   | 'name':'D.time.IsoTimestamp'    | '-292275055-05-16T23:00:00Z' | '-infinity'
      timestamptz | 'name':'D.time.ZonedTimestamp'  | '+292278994-08-16T23:00:00.000000Z' | 'infinity'
      date        | 'name':'D.time.Date'            | 2146033979           | 'infinity'
      date        | 'name':'D.time.Date'            | -2147472692          | 'infinity'
      date        | 'name':'D.time.IsoDate'         | '+5877611-06-21Z'    | 'infinity'
      date        | 'name':'D.time.IsoDate'         | '-5877611-06-21Z'    | 'infinity'
      date        | 'name':'D.time.IsoDate'         | '-5877611-06-22Z'    | '-infinity'
      numeric     | 'type':'string'                 | 'POSITIVE_INFINITY'  | 'Infinity'
      _float8     | 'type':'array','items':{'type':'string'} | ['NEGATIVE_INFINITY','NAN'] | ['-Infinity','NaN']
      text        | 'type':'string'                 | 'POSITIVE_INFINITY'  | 'POSITIVE_INFINITY'
      timestamptz | 'name':'C.Timestamp'            | 0                    | '1970-01-01T03:00:00Z'
      timestamptz | 'name':'D.time.IsoTimestamp'    | '2019-07-09T02:28:57Z' | '2019-07-09T05:28:57Z'
      timestamptz | 'name':'D.time.ZonedTimestamp'  | '2019-07-09T02:28:57Z' | '2019-07-09T02:28:57Z'
      timestamptz | 'name':'D.time.StructuredZonedTimestamp' | {'year':2026,'month':2,'day':1,'hour':3,'minute':4,'second':5,'nanos':6000,'offsetSeconds':3600} | '2026-02-01T02:04:05.000006Z'
      date        | 'name':'D.time.StructuredDate'  | {'year':null,'specialValue':'NEGATIVE_INFINITY'} | '-infinity'
      interval    | 'name':'D.time.StructuredDuration' | {'years':1,'months':-2,'days':3,'hours':1,'minutes':0,'seconds':1,'nanos':0} | 'P1Y-2M3DT3601S'
      int4        | 'name':'D.time.Year'            | 2026                 | 2026
      bit         | 'name':'D.data.Bits'            | 'BQE='               | '0100000101'
      int4        | 'name':'D.data.Bits'            | 'BQE='               | 261
      bytea       | 'type':'bytes'                  | '00ff'               | '00ff'
      jsonb       | 'name':'D.data.Json'            | '[1.10]'             | [1.10]
      point       | 'name':'D.data.geometry.Point'  | {'x':1.5,'y':2,'wkb':'AQ=='} | '(1.5,2.0)'
      geometry    | 'name':'D.data.geometry.Geometry' | {'wkb':'AQEAAAD/','srid':4326} | '0101000020e6100000ff'
      geography   | 'name':'D.data.geometry.Geography' | {'wkb':'AAAAAAH/','srid':4326} | '0020000001000010e6ff'
      geography   | 'name':'D.data.geometry.Geography' | {'wkb':'AQEAACDmEAAA/w==','srid':4326} | '0101000020e6100000ff'
      _date       | 'type':'array','items':{'type':'int32','name':'D.time.Date'} | [0,null] | ['1970-01-01',null]
      int8        | 'type':'int64','name':'com.acme.Date' | 9007199254740993 | 9007199254740993
      """)
  void aSchemaSaysWhatAValueMeans(String column, String type, String sent, String meant) {
    String field =
        type.replace("'C.", "'org.apache.kafka.connect.data.").replace("'D.", "'io.debezium.");
    String schema = "{'fields':[{'field':'after','fields':[{'field':'V'," + field + "}]}]}";
    assertMeans(
        column,
        "",
        TestFormats.message(null, "{'schema':" + schema + ",'payload':" + envelope(sent) + "}"),
        meant);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
      numeric   | ``                                 | 12345678901234567890.123456789 | 12345678901234567890.123456789
      numeric   | ``                                 | '249.90'   | 249.90
      numeric   | ``                                 | {'scale':2,'value':'YZ4='} | 249.90
      numeric   | decimal_handling_mode: string      | '1234'     | 1234
      numeric   | field_types: {DBO.item.v: Decimal(2)} | 'YZ4='  | 249.90
      numeric   | ``                                 | 'NEGATIVE_INFINITY' | '-Infinity'
      _timestamp | ``                                | ['-290308-12-21T19:59:27.6Z'] | ['-infinity']
      timestamptz | time_precision_mode: isostring   | '+292278994-08-16T23:00:00Z' | 'infinity'
      _date     | ``                                 | [2146033979,-2147472691] | ['infinity','-infinity']
      polygon   | ``                                 | {'wkb':'AAAAAAMAAAABAAAAAT/wAAAAAAAAQAAAAAAAAAA=','extensions':{'type':'polygon'}} | '((1.0,2.0))'
      float8    | ``                                 | 'Infinity' | 'Infinity'
      date      | ``                                 | 20000      | '2024-10-04'
      date      | ``                                 | '2017-09-15Z' | '2017-09-15'
      timestamp | time_precision_mode: connect       | 1000       | '1970-01-01T00:00:01'
      timestamp | time_precision_mode: microseconds  | 1000       | '1970-01-01T00:00:00.001'
      timestamp | time_precision_mode: connect, field_types: {dbo.item.V: Date} | 1 | '1970-01-02T00:00:00'
      timestamp | ``                                 | {'year':2026,'month':2,'day':1,'hour':3,'minute':4} | '2026-02-01T03:04:00'
      timestamptz | time_precision_mode: isostring, field_types: {dbo.item.V: ZonedTimestamp} | '2019-07-09T02:28:57Z' | '2019-07-09T02:28:57Z'
      timestamptz | time_precision_mode: isostring, field_types: {dbo.item.V: IsoTimestamp} | '2019-07-09T02:28:57Z' | '2019-07-09T05:28:57Z'
      timestamptz | time_precision_mode: isostring   | '2019-07-09T02:28:57+01:00' | '2019-07-09T01:28:57Z'
      time      | time_precision_mode: adaptive_time_microseconds | 1 | '00:00:00.000001'
      _time     | field_types: {dbo.item.V: Time}    | [1000]     | ['00:00:01']
      bytea     | ``                                 | 'AP8Q'     | 'AP8Q'
      bytea     | binary_handling_mode: hex          | '00ff10'   | 'AP8Q'
      bytea     | binary_handling_mode: base64-url-safe | '-_8='  | '+/8='
      jsonb     | ``                                 | {'scale':2,'value':[{'a':1.0}]} | {'scale':2,'value':[{'a':1.0}]}
      """)
  void withoutASchemaTheSettingsOrTheOnlyPossibleReadingDecide(
      String column, String settings, String sent, String meant) {
    assertMeans(column, settings, TestFormats.message(null, envelope(sent)), meant);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
      timestamp | ``                              | 1529476623000 | field_types
      timestamp | time_precision_mode: adaptive_time_microseconds | 1 | MicroTimestamp
      _time     | time_precision_mode: adaptive   | [1]           | MicroTime
      interval  | time_precision_mode: connect    | 1             | MicroDuration
      date      | ``                              | 20260131      | field_types
      numeric   | ``                              | '1234'        | decimal_handling_mode
      int8      | decimal_handling_mode: precise  | 'YZ4='        | Decimal(SCALE)
      bytea     | ``                              | '00ff10aa'    | binary_handling_mode
      bytea     | binary_handling_mode: hex       | 'secret'      | not a valid value
      time      | time_precision_mode: connect    | 90000000      | not a valid value
      date      | field_types: {dbo.item.V: Date} | 'secret'      | not a valid value
      timestamp | field_types: {dbo.item.V: IsoTimestamp} | 1     | not a valid value
      timestamptz | time_precision_mode: isostring | '2019-07-09T02:28:57Z' | ZonedTimestamp
      """)
  void whatIsAmbiguousOrMalformedIsRefusedWithTheSettingThatHelps(
      String column, String settings, String sent, String remedy) {
    assertStops(
        format(column, settings), TestFormats.message(null, envelope(sent)), "dbo.item.V", remedy);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          varbit  | 'BQE='
          circle  | {'radius':1}
          lseg    | {'wkb':'AQIAAAA=','extensions':{'type':'lseg'}}
          path    | {'wkb':'AQIAAAD///9/','extensions':{'type':'path'}}
          box     | {'wkb':'AAAAAAMAAAABAAAAAT/wAAAAAAAAQAAAAAAAAAA=','extensions':{'type':'box'}}
          polygon | {'wkb':'AAAAAAMAAAABAAAAAT/wAAAAAAAAQAAAAAAAAAA=','srid':4326}
          """)
  void aValueThatNoSettingWouldReadBecomesADeadLetter(String column, String sent) {
    assertBecomesADeadLetter(
        format(column, ""),
        TestFormats.message(null, envelope(sent)),
        "dbo.item.V",
        "not a valid value");
  }

  private void assertMeans(String column, String settings, TestMessage message, String meant) {
    assertThat(effects(format(column, settings), message))
        .containsExactly(
            effect(
                Op.CREATE,
                table("dbo.item", "id int4", "v " + column),
                json("{'ID':1,'V':" + meant + "}")));
  }

  private MessageFormat format(String column, String settings) {
    return new TestFormats(folder)
        .open(
            "format: debezium, debezium: {" + settings + "}",
            table("dbo.item", "id int4", "v " + column));
  }

  private static String envelope(String value) {
    return "{'op':'c','source':{'schema':'dbo','table':'item'},'after':{'ID':1,'V':" + value + "}}";
  }
}
