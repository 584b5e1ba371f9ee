package espelho.e2e.debezium;

import static espelho.e2e.debezium.ColumnSample.column;
import static espelho.e2e.debezium.ConnectorMode.CONNECT;
import static espelho.e2e.debezium.ConnectorMode.ISOSTRING;
import static espelho.e2e.debezium.ConnectorMode.NANOSECONDS;
import static espelho.e2e.debezium.ConnectorMode.STRUCTURED;

import java.util.List;
import java.util.stream.Stream;

/**
 * A column of every common type, with its edge values. A value is left out only in the modes where
 * the connector itself loses it.
 */
final class TypeSamples {
  private final ConnectorMode mode;

  /** In double mode the connector rounds to 17 digits. */
  private final boolean keepsDigits;

  /** In connect mode it cuts times to the millisecond. */
  private final boolean keepsMicros;

  /** It sends a time of 24:00 as 00:00 in isostring mode, and as NULL in structured mode. */
  private final boolean keepsEndOfDay;

  TypeSamples(ConnectorMode mode) {
    this.mode = mode;
    keepsDigits = !mode.decimal.equals("double");
    keepsMicros = mode != CONNECT;
    keepsEndOfDay = mode != ISOSTRING && mode != STRUCTURED;
  }

  List<ColumnSample> columns() {
    return Stream.of(numbers(), texts(), times(), others(), arrays())
        .flatMap(List::stream)
        .toList();
  }

  private List<ColumnSample> numbers() {
    // In precise mode the connector sends NULL for NaN and the infinities.
    boolean keepsSpecials = !mode.decimal.equals("precise");
    return List.of(
        column("a_bool", "boolean", "true", "false"),
        column("a_smallint", "smallint", "-32768", "32767", "0"),
        column("an_int", "int", "-2147483648", "2147483647"),
        column("a_bigint", "bigint", "-9223372036854775808", "9223372036854775807"),
        column("an_oid", "oid", "4294967295"),
        column("a_real", "real", "0.1", "3.4028235e38", "1e-45", "-0", "NaN", "inf", "-inf"),
        column(
            "a_double",
            "float8",
            "0.1",
            "1.7976931348623157e308",
            "5e-324",
            "-0",
            "NaN",
            "inf",
            "-inf"),
        column("a_decimal", "numeric(30,4)", "249.9", "-0.0001", "0", "1234", "12345678901")
            .when(keepsDigits, "-99999999999999999999999999.9999")
            .when(keepsSpecials, "NaN"),
        column("a_whole_decimal", "numeric(10)", "1234", "-1", "9999999999"),
        column("a_numeric", "numeric", "1.5", "-0.25", "1e30")
            // Only a string keeps trailing zeros, and a double has no scale at all.
            .when(mode.decimal.equals("string"), "1.500")
            .when(keepsDigits, "-0.000000000001", "1234", "0")
            .when(keepsDigits, "123456789012345678901234567890.123456789")
            .when(keepsSpecials, "NaN", "Infinity", "-Infinity"),
        column("a_money", "money", "1234.56", "-0.01", "0", "12345678.9")
            .when(keepsDigits, "92233720368547758.07", "-92233720368547758.08"),
        column("a_default_int", "int default 7", "1"),
        column("a_default_decimal", "numeric(6,2) default 1.5", "2.25"),
        column("a_domain", "quantity", "5", "0"));
  }

  private List<ColumnSample> texts() {
    return List.of(
        column(
            "a_text",
            "text",
            "",
            "ação 🪞 \"q\" 'a' \\ \t\r\n\u0001",
            " ",
            "null",
            "NAN",
            "infinity",
            "POSITIVE_INFINITY"),
        column("a_varchar", "varchar(5)", "ações", "a "),
        column("a_char", "char(4)", "ab", ""),
        column("a_default_text", "text default 'none'", "some"),
        // There is no name: the connector sends it in a snapshot, and NULL afterwards.
        column("a_single_char", "\"char\"", "r"),
        column("a_citext", "citext", "MiXed Ção"),
        column("an_enum", "mood", "calm", "so, so"),
        column("a_text_domain", "code", "AB1"),
        column("a_bytea", "bytea", "\\x00ff10", "\\x", "\\xfbffbf", "\\xd34d34"),
        column(
            "a_uuid",
            "uuid",
            "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
            "00000000-0000-0000-0000-000000000000"),
        column(
            "a_json",
            "json",
            "{\"b\": 1.10,  \"a\": [], \"b\": \"\\u00e7\"}",
            "null",
            "\"text\"",
            "12",
            " [ 1 ] "),
        column(
            "a_jsonb", "jsonb", "{\"a\": [1.10, null, \"ç\"]}", "null", "\"text\"", "true", "1e40"),
        column("an_xml", "xml", "<a b=\"c\">d &amp; é</a>", "text <b/>"),
        column("an_ltree", "ltree", "top.science", ""),
        column("a_tsvector", "tsvector", "'fat':2A 'it''s':3"),
        column(
            "an_hstore",
            "hstore",
            "fit=>\"slim, long\", print=>NULL",
            "",
            "\"a\\\"b\\\\\"=>\"NULL\", \"\"=>\"ç\"",
            "scale=>2, value=>AQ"));
  }

  private List<ColumnSample> times() {
    return List.of(
        column(
            "a_date",
            "date",
            "2026-02-01",
            "1969-12-31",
            "0001-01-01",
            "1582-10-10",
            "9999-12-31",
            "0044-03-15 BC",
            "4713-01-01 BC",
            "12345-01-01",
            "infinity",
            "-infinity"),
        column("a_default_date", "date default '2000-01-01'", "2026-02-01"),
        column("a_time", "time", "00:00", "23:59:59.999")
            .when(keepsMicros, "01:02:03.000004")
            .when(keepsEndOfDay, "24:00"),
        column("a_time3", "time(3)", "00:00", "23:59:59.999").when(keepsEndOfDay, "24:00"),
        column("a_timetz", "timetz", "01:02:03.000004+00", "24:00+00")
            // The other modes convert to UTC.
            .when(mode == STRUCTURED, "23:30-03", "10:00+05:45", "00:00-03:06:28"),
        column(
                "a_timestamp",
                "timestamp",
                "2026-02-01 03:04:05.006",
                "1969-12-31 23:59:59.999",
                "infinity",
                "-infinity")
            .when(keepsMicros, "2026-02-01 03:04:05.000006")
            // A count of nanoseconds reaches from 1677 to 2262. Beyond, the connector sends NULL.
            .when(mode != NANOSECONDS, "0001-01-01", "1582-10-10", "9999-12-31 23:59:59")
            .when(mode != NANOSECONDS, "0044-03-15 12:00 BC", "12345-01-01"),
        column(
            "a_timestamp3",
            "timestamp(3)",
            "2026-02-01 03:04:05.006",
            "1969-12-31 23:59:59.999",
            "infinity",
            "-infinity"),
        column(
            "a_timestamptz",
            "timestamptz",
            "2026-02-01 03:04:05.000006-03",
            "1969-12-31 23:59:59.999999Z",
            "0001-01-01Z",
            "1582-10-10Z",
            "0044-03-15 12:00Z BC",
            "12345-01-01Z",
            "infinity",
            "-infinity"),
        column(
                "an_interval",
                "interval",
                "0",
                "01:02:03.000004",
                "-00:00:00.5",
                "-01:02:03.000004",
                "100:00")
            // As a number, months and days become hours.
            .when(
                mode.interval.equals("string"),
                "1 year 2 mons 3 days 04:05:06.789",
                "-1 mon 2 days -00:00:01.5"));
  }

  private List<ColumnSample> others() {
    return List.of(
        column("a_bit", "bit(1)", "1", "0"),
        column("some_bits", "bit(10)", "0100000101", "0000000000", "1111111111", "0000000001"),
        column("many_bits", "bit(64)", "1" + "0".repeat(63), "0".repeat(63) + "1"),
        // There is no varbit: the connector drops its leading zeros, and sends no length.
        column("an_inet", "inet", "192.0.2.1", "2001:db8::1/64"),
        column("a_cidr", "cidr", "192.0.2.0/24"),
        column("a_macaddr", "macaddr", "08:00:2b:01:02:03"),
        column("a_macaddr8", "macaddr8", "08:00:2b:01:02:03:04:05"),
        column("an_int_range", "int4range", "[1,5)", "empty", "(,)"),
        column("a_bigint_range", "int8range", "[1,9223372036854775807)"),
        column("a_numeric_range", "numrange", "(1.50,2]"),
        column("a_date_range", "daterange", "[2026-01-01,infinity)"),
        column("a_timestamp_range", "tsrange", "[2026-01-01 01:02:03.000004,)"),
        column("a_timestamptz_range", "tstzrange", "[2026-01-01 00:00-03,2027-01-01Z]"),
        column("a_point", "point", "(1.5,-2)", "(0.1,1e300)", "(NaN,Infinity)"),
        column("a_box", "box", "(3,4),(1,2.5)"),
        column("a_segment", "lseg", "[(1,2),(3,4)]"),
        column("a_path", "path", "[(1,2),(3,4),(5,0)]", "((1,2),(3,4),(5,0))"),
        column("a_polygon", "polygon", "((1,2),(3,4),(5,0))"),
        column("a_circle", "circle", "<(1,2),3.5>"),
        column("a_line", "line", "{1,-1,0.5}"),
        column(
            "a_geometry",
            "geometry",
            "SRID=4326;POINT(-43.2 -22.9)",
            "LINESTRING M (1 2 3, 4 5 6)",
            "SRID=31983;POLYGON Z ((0 0 1, 1 0 1, 0 1 1, 0 0 1))",
            "GEOMETRYCOLLECTION EMPTY"),
        column("a_geography", "geography(point, 4326)", "POINT(-43.2 -22.9)"));
  }

  private List<ColumnSample> arrays() {
    return List.of(
        // The connector drops an array's lower bound, and sends NULL for each inner array.
        column("bools", "boolean[]", "{t,f,NULL}"),
        column("smallints", "smallint[]", "{-32768,NULL}"),
        column("ints", "int[]", "{1,NULL,-3}", "{}"),
        column("bigints", "bigint[]", "{9223372036854775807}"),
        column("reals", "real[]", "{0.1,NaN,-inf}"),
        column("doubles", "float8[]", "{0.1,NaN,inf,NULL}"),
        // For an array of numerics with NaN or an infinity, the connector sends NULL in every mode.
        column("decimals", "numeric(10,2)[]", "{249.9,NULL,-1234}"),
        column("numerics", "numeric[]", "{1.5,NULL}").when(keepsDigits, "{1234}"),
        column("texts", "text[]", "{\"a,b\",\"\",NULL,\"NULL\",\"q\\\"\\\\\",\"{ç}\"}", "{}"),
        column("varchars", "varchar(3)[]", "{abc,\" \"}"),
        column("chars", "char(3)[]", "{a}"),
        column("citexts", "citext[]", "{Ab,cD}"),
        column("enums", "mood[]", "{calm,\"so, so\"}"),
        column("byteas", "bytea[]", "{\"\\\\x00fbff\",NULL,\"\\\\x\"}"),
        column("uuids", "uuid[]", "{a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11,NULL}"),
        column("jsons", "json[]", "{\"{\\\"a\\\":  1}\",\"null\",NULL,\"[1,2]\"}"),
        column("jsonbs", "jsonb[]", "{\"[1,2]\",\"[3,4]\"}", "{\"\\\"a\\\"\",\"null\",NULL}"),
        column(
            "dates",
            "date[]",
            "{2026-02-01,NULL}",
            "{infinity,-infinity}",
            "{\"0044-03-15 BC\",1000-01-01}"),
        column("times", "time[]", "{01:02:03.004,NULL}")
            .when(keepsMicros, "{01:02:03.000004}")
            .when(keepsEndOfDay, "{24:00}"),
        column("timetzs", "timetz[]", "{01:02:03.000004+00}"),
        column(
                "timestamps",
                "timestamp[]",
                "{2026-02-01 03:04:05.006,NULL}",
                "{infinity,-infinity}")
            .when(keepsMicros, "{2026-02-01 03:04:05.000006}"),
        column(
            "timestamptzs",
            "timestamptz[]",
            "{2026-02-01 03:04:05.000006-03,NULL}",
            "{infinity,-infinity}"),
        column("inets", "inet[]", "{192.0.2.1,::1}"),
        column("int_ranges", "int4range[]", "{\"[1,5)\",empty}"),
        column("ltrees", "ltree[]", "{a.b,c}"),
        column("geometries", "geometry[]", "{\"SRID=4326;POINT(1 2)\":\"POINT(3 4)\"}"),
        column("hstores", "hstore[]", "{\"a=>1\",\"b=>NULL\"}"));
  }
}
