package io.lathe.internal.inspect;

import io.lathe.internal.profile.ModulePaths;
import io.lathe.model.Model;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/** The modules around each node, from the outside in. */
public final class ModuleTree {
  /** A list's index goes with its name, since {@code layer.3} is one module. */
  private static final Pattern BOUNDARY = Pattern.compile("\\.(?!\\d+(\\.|$))");

  /**
   * A rewrite names its nodes as in {@code node_MatMul_7/Add}, where the first part is no module.
   */
  private static final String GENERATED = "node_";

  private ModuleTree() {}

  /** Returns them by the nodes' names. */
  public static Map<String, List<String>> of(Model model) {
    Map<String, List<String>> modules = new HashMap<>();
    ModulePaths.of(model)
        .forEach(
            (node, path) ->
                modules.put(
                    node,
                    BOUNDARY
                        .splitAsStream(path.startsWith(GENERATED) ? "" : path)
                        .filter(part -> !part.isEmpty())
                        .toList()));
    return modules;
  }
}
