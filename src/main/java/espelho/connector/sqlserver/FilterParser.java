package espelho.connector.sqlserver;

import static java.util.stream.Collectors.joining;

import espelho.connector.sqlserver.FilterLexer.Kind;
import espelho.connector.sqlserver.FilterLexer.Token;
import espelho.model.IdentifierNames;
import espelho.model.SourceColumn;
import espelho.model.SourceTable;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Accounts for every name in a {@code filter}: each is a keyword, a deterministic built-in
 * function, a type, a date part, a collation or a column of the table. The grammar is left to the
 * server.
 */
final class FilterParser {
  /** A piece of the condition: SQL to be sent as it is, or a column. */
  record Term(String sql, @Nullable SourceColumn column) {}

  private static final Set<String> KEYWORDS =
      words(
          "AND OR NOT IS NULL IN BETWEEN LIKE ESCAPE CASE WHEN THEN ELSE END DISTINCT FROM AS COLLATE");

  /** Those whose result depends on nothing but their arguments. */
  private static final Set<String> FUNCTIONS =
      words(
          """
          CAST CONVERT TRY_CAST TRY_CONVERT COALESCE ISNULL NULLIF IIF CHOOSE GREATEST LEAST
          ABS ACOS ASIN ATAN ATN2 CEILING COS COT DEGREES EXP FLOOR LOG LOG10 PI POWER RADIANS ROUND
          SIGN SIN SQRT SQUARE TAN ISNUMERIC
          ASCII CHAR CHARINDEX CONCAT CONCAT_WS DATALENGTH LEFT LEN LOWER LTRIM NCHAR PATINDEX
          QUOTENAME REPLACE REPLICATE REVERSE RIGHT RTRIM SPACE STR STUFF SUBSTRING TRANSLATE TRIM
          UNICODE UPPER ISJSON JSON_VALUE JSON_QUERY JSON_PATH_EXISTS
          DAY MONTH YEAR DATEADD DATEDIFF DATEDIFF_BIG DATEPART DATETRUNC EOMONTH DATEFROMPARTS
          DATETIMEFROMPARTS DATETIME2FROMPARTS DATETIMEOFFSETFROMPARTS SMALLDATETIMEFROMPARTS
          TIMEFROMPARTS SWITCHOFFSET TODATETIMEOFFSET
          CHECKSUM BINARY_CHECKSUM HASHBYTES GET_BIT BIT_COUNT LEFT_SHIFT RIGHT_SHIFT
          """);

  private static final Set<String> TYPE_FIRST = words("CONVERT TRY_CONVERT");
  private static final Set<String> DATE_PART_FIRST =
      words("DATEADD DATEDIFF DATEDIFF_BIG DATEPART DATETRUNC");

  /** These read the session's DATEFIRST when they are given one of {@link #WEEK_PARTS}. */
  private static final Set<String> NUMBERING_WEEKS = words("DATEPART DATETRUNC");

  private static final Set<String> WEEK_PARTS = words("WEEK WK WW WEEKDAY DW W");
  private static final Set<String> TRIM_SIDES = words("LEADING TRAILING BOTH");
  private static final Set<String> CLOCKS =
      words(
          "GETDATE GETUTCDATE SYSDATETIME SYSUTCDATETIME SYSDATETIMEOFFSET CURRENT_TIMESTAMP CURRENT_DATE");
  private static final Set<String> USERS = words("USER CURRENT_USER SESSION_USER SYSTEM_USER");

  private static final String OWN_COLUMNS =
      "Use only the row's own columns, constants and the functions under \"Filters\" in docs/sqlserver.md, or give the table read: query.";
  private static final Token NONE = new Token(Kind.SYMBOL, "");

  private final List<Token> tokens;
  private final SourceTable table;
  private final List<Term> terms = new ArrayList<>();
  private int at;

  private FilterParser(List<Token> tokens, SourceTable table) {
    this.tokens = tokens;
    this.table = table;
  }

  static List<Term> parse(String filter, SourceTable table) throws FilterRefusal {
    FilterParser parser = new FilterParser(FilterLexer.tokens(filter), table);
    if (parser.tokens.stream().anyMatch(token -> token.is("SELECT"))) {
      throw new FilterRefusal(
          "has a subquery. A change in another table or row leaves no change row for this one.",
          OWN_COLUMNS);
    }
    if (parser.peek(0).is("WHERE")) {
      throw new FilterRefusal("begins with WHERE.", "Write the condition alone.");
    }
    while (parser.at < parser.tokens.size()) {
      parser.readTerm();
    }
    return parser.terms;
  }

  private void readTerm() throws FilterRefusal {
    Token token = peek(0);
    refuseIfUnstable(token);
    if (token.is("*") && peek(-1).is("(")) {
      throw new FilterRefusal("uses *, and a change table has other columns.", "Name the columns.");
    } else if (token.isName() && !isSyntax(token)) {
      terms.add(new Term("", column(qualifiedName())));
    } else {
      terms.add(new Term(token.text(), null));
      at++;
    }
  }

  private void refuseIfUnstable(Token token) throws FilterRefusal {
    if (CLOCKS.contains(token.upper())
        && (peek(1).is("(") || token.upper().startsWith("CURRENT"))) {
      throw new FilterRefusal(
          "reads the current time with %s. A row that ages out of it leaves no change row."
              .formatted(token.upper()),
          "Compare with a fixed date, or give the table read: query.");
    } else if (USERS.contains(token.upper()) || token.text().startsWith("@")) {
      throw unstable(token.text());
    } else if (token.is("AT") && peek(1).is("TIME")) {
      throw unstable("AT TIME ZONE");
    } else if (isFirstArgumentOf(NUMBERING_WEEKS)
        && WEEK_PARTS.contains(token.name().toUpperCase(Locale.ROOT))) {
      throw unstable(peek(-2).upper() + "(" + token.text() + ")");
    }
  }

  private static FilterRefusal unstable(String what) {
    return new FilterRefusal(
        "uses " + what + ", which depends on the session or the server, and not only on the row.",
        OWN_COLUMNS);
  }

  /** Whether the name at hand is anything that is allowed, other than a column. */
  private boolean isSyntax(Token name) {
    boolean inTrim = peek(-2).is("TRIM") && TRIM_SIDES.contains(name.upper()) && !peek(1).is(")");
    boolean isType =
        peek(-1).is("AS")
            || isFirstArgumentOf(TYPE_FIRST)
            || (name.is("PRECISION") && peek(-1).is("DOUBLE"))
            || (name.is("MAX") && peek(-2).upper().matches("N?VAR(CHAR|BINARY)"));
    return KEYWORDS.contains(name.upper())
        || (FUNCTIONS.contains(name.upper()) && peek(1).is("("))
        || peek(-1).is("COLLATE")
        || isFirstArgumentOf(DATE_PART_FIRST)
        || isType
        || inTrim;
  }

  private boolean isFirstArgumentOf(Set<String> functions) {
    return peek(-1).is("(") && functions.contains(peek(-2).upper());
  }

  private List<String> qualifiedName() {
    List<String> parts = new ArrayList<>(List.of(peek(0).name()));
    for (at++; peek(0).is(".") && peek(1).isName(); at += 2) {
      parts.add(peek(1).name());
    }
    return parts;
  }

  private SourceColumn column(List<String> parts) throws FilterRefusal {
    String written = String.join(".", parts);
    if (peek(0).is("(")) {
      throw new FilterRefusal(
          "calls %s, which is not a built-in function whose result depends only on the row."
              .formatted(written),
          OWN_COLUMNS);
    }
    List<String> qualifier = parts.subList(0, parts.size() - 1);
    List<String> own = List.of(table.name().schema(), table.name().name());
    if (qualifier.size() > own.size()
        || !quoted(qualifier)
            .equalsIgnoreCase(quoted(own.subList(own.size() - qualifier.size(), own.size())))) {
      throw new FilterRefusal(
          "uses " + written + ", which is not a column of that table.", OWN_COLUMNS);
    }
    List<SourceColumn> found =
        IdentifierNames.matching(parts.get(parts.size() - 1), table.columns(), SourceColumn::name);
    if (found.size() != 1) {
      throw new FilterRefusal(
          "uses %s, which matches %s of that table."
              .formatted(written, found.isEmpty() ? "no column" : "several columns"),
          "Correct the filter; text goes in single quotes. If the column was dropped or renamed after the load, also change the table's load_suffix.");
    }
    return found.get(0);
  }

  private static String quoted(List<String> parts) {
    return parts.stream().map(SqlServerSession::quote).collect(joining("."));
  }

  private Token peek(int ahead) {
    return at + ahead >= 0 && at + ahead < tokens.size() ? tokens.get(at + ahead) : NONE;
  }

  private static Set<String> words(String text) {
    return Set.of(text.strip().split("\\s+", -1));
  }
}
