package squall;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Finds a statement's kind and tables, in SQL or in a driver's description of a prepared statement. */
final class Sql {
  private static final String COMMENT = "/\\*.*?\\*/|--[^\\n]*+";
  private static final String KINDS = "select|insert|update|delete|replace|merge|call";
  private static final Pattern START =
      Pattern.compile(COMMENT + "|\\b(with|create|alter|drop|truncate|show|set|explain|" + KINDS + ")\\b", Pattern.DOTALL);
  private static final Pattern TOKEN =
      Pattern.compile(COMMENT + "|'(?:[^'\\\\]++|\\\\.)*+'|([\\p{L}\\p{N}_$.`\"\\[\\]]++|[(),])", Pattern.DOTALL);
  private static final Pattern KIND = Pattern.compile(KINDS);
  private static final Pattern BEFORE_TABLE = Pattern.compile("from|join|into|update|table|truncate");
  private static final Pattern AFTER_TABLES = Pattern.compile("select|where|set|values?|group|order|having|limit|returning|window");

  private Sql() {}

  static boolean matches(String described, String wantedKind, String wantedTable) {
    String sql = described.toLowerCase(Locale.ROOT);
    Matcher start = START.matcher(sql);
    do {
      if (!start.find()) return false;
    } while (start.group(1) == null);

    String kind = start.group(1);
    String table = wantedTable == null ? null : "." + wantedTable.toLowerCase(Locale.ROOT);
    boolean hasTable = table == null;
    boolean inTables = false;
    boolean tableIsNext = false;
    Deque<Boolean> outer = new ArrayDeque<>();
    String previous = "";
    for (Matcher tokens = TOKEN.matcher(sql).region(start.start(), sql.length()); tokens.find(); ) {
      String word = tokens.group(1);
      if (word == null) continue;
      if (kind.equals("with") && outer.isEmpty() && KIND.matcher(word).matches()) kind = word;
      if (tableIsNext && !hasTable) hasTable = ("." + word.replaceAll("[`\"\\[\\]]", "")).endsWith(table);
      // In ON DUPLICATE KEY UPDATE a column follows.
      tableIsNext = BEFORE_TABLE.matcher(word).matches() && !previous.equals("key");
      if (tableIsNext) inTables = true;
      else if (word.equals(",")) tableIsNext = inTables;
      else if (word.equals(")")) inTables = !outer.isEmpty() && outer.pop();
      else if (word.equals("(")) outer.push(inTables);
      if (word.equals("(") || AFTER_TABLES.matcher(word).matches()) inTables = false;
      previous = word;
    }
    return hasTable && (wantedKind == null || wantedKind.equals(kind));
  }
}
