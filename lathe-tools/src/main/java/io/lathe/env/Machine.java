package io.lathe.env;

import io.lathe.internal.text.Table;
import io.lathe.internal.util.Json;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * What Lathe finds on this machine, fit for a bug report. Each fact is picked by name, and paths do
 * not give away the user's name.
 *
 * @param system the OS, CPU, memory and JVM
 * @param variables those of the environment that decide what Lathe finds, if they are set
 * @param cuda the driver, each GPU and each library
 */
public record Machine(
    Map<String, String> system,
    Map<String, String> variables,
    List<Part> cuda,
    List<Part> providers) {

  /**
   * A device, a library or a provider.
   *
   * @param description with its version; null if it is absent
   * @param problem why it cannot be used, with the remedy; null if it can
   */
  public record Part(
      String name,
      @Nullable String description,
      @Nullable String location,
      @Nullable String problem) {}

  /**
   * Looks at this machine, which takes a few seconds. It loads NVIDIA's libraries into this process
   * and tries providers with libraries of their own in worker processes. What is missing is no
   * error.
   */
  public static Machine describe() {
    return new MachineProbe(System.getenv()).take();
  }

  /** Returns what {@code lathe env --json} prints. */
  public String json() {
    return Json.write(this);
  }

  /** Returns the tables, as the command prints them. */
  @Override
  public String toString() {
    return Table.blocks(
        Table.of("system", system).toText(),
        Table.of("variable", variables).toTextIfAny(),
        parts("CUDA", cuda),
        parts("provider", providers));
  }

  private static String parts(String heading, List<Part> parts) {
    Table table = new Table(heading, "status", "version");
    for (Part part : parts) {
      String status =
          part.problem() == null ? "ok" : part.description() == null ? "unavailable" : "unfit";
      table.add(part.name(), status, Objects.requireNonNullElse(part.description(), ""));
    }
    // A path is never wrapped, so that it can be copied.
    return table.toText()
        + remarks(parts, Part::location, line -> Table.oneLine(line) + "\n")
        + remarks(parts, Part::problem, Table::paragraph);
  }

  /** Says each thing once, after the names of all the parts of which it is true. */
  private static String remarks(
      List<Part> parts, Function<Part, @Nullable String> about, UnaryOperator<String> layout) {
    Map<String, List<String>> names = new LinkedHashMap<>();
    for (Part part : parts) {
      String remark = about.apply(part);
      if (remark != null) {
        names.computeIfAbsent(remark, _ -> new ArrayList<>()).add(part.name());
      }
    }
    StringBuilder text = new StringBuilder(names.isEmpty() ? "" : "\n");
    names.forEach(
        (remark, all) -> text.append(layout.apply(String.join(", ", all) + ": " + remark)));
    return text.toString();
  }
}
