package espelho.connector.sqlserver;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Splits a {@code filter} into T-SQL's tokens, without its comments. Only these tokens reach the
 * server, and their parentheses balance, so the condition cannot end early or hide what follows it.
 */
final class FilterLexer {
  private static final int MAX_LENGTH = 100_000;
  private static final int MAX_DEPTH = 200;

  enum Kind {
    LITERAL("[Nn]?'(?:[^']++|'')*+'"),
    NUMBER("0[xX]\\p{XDigit}*+|(?:\\p{Sc}[-+]?)?(?:\\d++\\.?\\d*+|\\.\\d++)(?:[eE][-+]?\\d++)?"),
    QUOTED_NAME("\\[(?:[^]]++|]])++]|\"(?:[^\"]++|\"\")++\""),
    WORD("[\\p{L}_@#][\\p{L}\\p{M}\\p{Nd}_@#$]*+"),
    SYMBOL("<[=>]|>=|![=<>]|[-+*/%&|^~=<>(),.]");

    private final Pattern pattern;

    Kind(String regex) {
      pattern = Pattern.compile(regex);
    }
  }

  /** A token as it was written. */
  record Token(Kind kind, String text) {
    /** Whether it is this symbol or unquoted word, which is given in upper case. */
    boolean is(String expected) {
      return upper().equals(expected);
    }

    String upper() {
      return text.toUpperCase(Locale.ROOT);
    }

    boolean isName() {
      return kind == Kind.WORD || kind == Kind.QUOTED_NAME;
    }

    /** A name without its quotes. */
    String name() {
      if (kind != Kind.QUOTED_NAME) {
        return text;
      }
      String close = text.substring(text.length() - 1);
      return text.substring(1, text.length() - 1).replace(close + close, close);
    }
  }

  private static final Pattern BLANK = Pattern.compile("[\\s\\p{Z}]++|--[^\\r\\n]*+");
  private static final Pattern COMMENT_MARK = Pattern.compile("/\\*|\\*/");
  private static final String CORRECT =
      "Write it as one T-SQL condition, as it would follow WHERE.";

  private FilterLexer() {}

  static List<Token> tokens(String filter) throws FilterRefusal {
    if (filter.length() > MAX_LENGTH) {
      throw new FilterRefusal("is longer than " + MAX_LENGTH + " characters.", "Shorten it.");
    }
    List<Token> tokens = new ArrayList<>();
    Matcher blank = BLANK.matcher(filter);
    int depth = 0;
    int at = 0;
    while (at < filter.length() && depth >= 0) {
      if (blank.region(at, filter.length()).lookingAt()) {
        at = blank.end();
      } else if (filter.startsWith("/*", at)) {
        at = endOfComment(filter, at);
      } else {
        Token token = tokenAt(filter, at);
        tokens.add(token);
        at += token.text().length();
        depth += token.is("(") ? 1 : token.is(")") ? -1 : 0;
        if (depth > MAX_DEPTH) {
          throw new FilterRefusal(
              "is nested more than " + MAX_DEPTH + " levels deep.", "Simplify it.");
        }
      }
    }
    if (depth != 0) {
      throw new FilterRefusal("has parentheses that do not balance.", CORRECT);
    } else if (tokens.isEmpty()) {
      throw new FilterRefusal("has no condition.", CORRECT);
    }
    return tokens;
  }

  private static Token tokenAt(String filter, int at) throws FilterRefusal {
    for (Kind kind : Kind.values()) {
      Matcher token = kind.pattern.matcher(filter).region(at, filter.length());
      if (token.lookingAt()) {
        return new Token(kind, token.group());
      }
    }
    String character = Character.toString(filter.codePointAt(at));
    String what =
        "'\"[".contains(character)
            ? "opens a %s at character %d, and does not close it."
            : "has a %s at character %d, which a filter may have only within quotes.";
    throw new FilterRefusal(what.formatted(character, at + 1), CORRECT);
  }

  /** T-SQL's comments nest. */
  private static int endOfComment(String filter, int start) throws FilterRefusal {
    Matcher mark = COMMENT_MARK.matcher(filter).region(start, filter.length());
    int depth = 0;
    while (mark.find()) {
      depth += mark.group().equals("/*") ? 1 : -1;
      if (depth == 0) {
        return mark.end();
      }
    }
    throw new FilterRefusal("opens a comment, and does not close it.", CORRECT);
  }
}
