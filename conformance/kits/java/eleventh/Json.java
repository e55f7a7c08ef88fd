package eleventh;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** A JSON object from the suite. The JDK has no JSON of its own, and the kit needs no library. */
public record Json(Map<String, Object> fields) {
  public boolean has(String key) {
    return fields.get(key) != null;
  }

  public String text(String key) {
    return (String) fields.get(key);
  }

  /** Zero if the key is missing. */
  public int number(String key) {
    return ((Number) fields.getOrDefault(key, 0)).intValue();
  }

  public boolean flag(String key) {
    return Boolean.TRUE.equals(fields.get(key));
  }

  public Json object(String key) {
    return (Json) fields.get(key);
  }

  public List<Json> objects(String key) {
    return list(key, Json.class);
  }

  public List<String> texts(String key) {
    return list(key, String.class);
  }

  private <T> List<T> list(String key, Class<T> type) {
    return ((List<?>) fields.getOrDefault(key, List.of())).stream().map(type::cast).toList();
  }

  static Json parse(String text) {
    return (Json) new Parser(text).value();
  }

  /** Writes maps, lists, strings, numbers, booleans and null. */
  static String write(Object value) {
    if (value instanceof Map<?, ?> map) {
      return map.entrySet().stream().map(entry -> write(entry.getKey()) + ":" + write(entry.getValue()))
          .collect(Collectors.joining(",", "{", "}"));
    }
    if (value instanceof List<?> list) {
      return list.stream().map(Json::write).collect(Collectors.joining(",", "[", "]"));
    }
    if (value == null || value instanceof Number || value instanceof Boolean) return String.valueOf(value);
    var quoted = new StringBuilder("\"");
    for (char letter : value.toString().toCharArray()) {
      if (letter < ' ' || letter == '"' || letter == '\\') quoted.append("\\u%04x".formatted((int) letter));
      else quoted.append(letter);
    }
    return quoted.append('"').toString();
  }

  /** Reads well-formed JSON, in which commas and colons say nothing that the order does not. */
  private static final class Parser {
    private final String text;
    private int at;

    Parser(String text) {
      this.text = text;
    }

    Object value() {
      if (take('"')) return string();
      if (take('{')) {
        var fields = new LinkedHashMap<String, Object>();
        while (!take('}')) fields.put((String) value(), value());
        return new Json(fields);
      }
      if (take('[')) {
        var elements = new ArrayList<>();
        while (!take(']')) elements.add(value());
        return elements;
      }
      int start = at;
      while (",]} \t\r\n".indexOf(text.charAt(at)) < 0) at++;
      String word = text.substring(start, at);
      return switch (word) {
        case "null" -> null;
        case "true", "false" -> Boolean.valueOf(word);
        default -> Double.valueOf(word);
      };
    }

    private boolean take(char wanted) {
      while (",: \t\r\n".indexOf(text.charAt(at)) >= 0) at++;
      if (text.charAt(at) != wanted) return false;
      at++;
      return true;
    }

    private String string() {
      var string = new StringBuilder();
      for (char letter = text.charAt(at++); letter != '"'; letter = text.charAt(at++)) {
        string.append(letter == '\\' ? escaped() : letter);
      }
      return string.toString();
    }

    private char escaped() {
      char letter = text.charAt(at++);
      if (letter != 'u') return "\"\\/\b\f\n\r\t".charAt("\"\\/bfnrt".indexOf(letter));
      at += 4;
      return (char) Integer.parseInt(text, at - 4, at, 16);
    }
  }
}
