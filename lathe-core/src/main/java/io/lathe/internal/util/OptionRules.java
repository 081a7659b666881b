package io.lathe.internal.util;

import io.lathe.error.BadInputException;
import java.util.Map;
import java.util.TreeSet;

/** The options that a provider takes, by key. */
public record OptionRules(String provider, Map<String, Rule> rules) {
  /** A regular expression for the values of an option, and the same in words. */
  public record Rule(String pattern, String words) {
    public static final Rule COUNT = new Rule("\\d{1,18}", "a whole number");
    public static final Rule TEXT = new Rule("[^;=]+", "text without ; or =");

    public static Rule oneOf(String... values) {
      return new Rule(String.join("|", values), String.join(" or ", values));
    }
  }

  /**
   * Checks each key and value.
   *
   * @throws BadInputException naming the first at fault, and what would do
   */
  public void check(Map<String, String> options) {
    options.forEach(
        (key, value) -> {
          Rule rule = rules.get(key);
          if (rule == null) {
            throw new BadInputException(
                "%s has no option '%s'; it has %s"
                    .formatted(provider, key, String.join(", ", new TreeSet<>(rules.keySet()))));
          }
          if (value == null || !value.matches(rule.pattern())) {
            throw new BadInputException(
                "the option %s.%s takes %s, not '%s'"
                    .formatted(provider, key, rule.words(), value));
          }
        });
  }
}
