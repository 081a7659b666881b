package io.lathe.internal.kernel.workshop;

import static java.util.stream.Collectors.joining;

import io.lathe.error.BadInputException;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.graph.Subgraphs;
import io.lathe.internal.kernel.template.Template;
import io.lathe.internal.onnx.LocalFunctions;
import io.lathe.internal.ops.CustomOperator;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.model.Model;
import io.lathe.plan.Device;
import io.lathe.plan.Provider;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/**
 * A model whose custom operators have been given the declarations of the user's templates.
 *
 * @param operators the names of those that it uses
 * @param devices those on which templates define all of them
 */
public record Definitions(Model model, SortedSet<String> operators, Set<Device> devices) {
  /** Whether ONNX Runtime has an operator of these domains is for it to say. */
  private static final Pattern RUNTIME_DOMAINS =
      Pattern.compile(
          "|ai\\.onnx(\\.ml|(\\.preview)?(\\.training)?)|com\\.(microsoft|ms)(\\..*)?|org\\.pytorch\\.aten");

  /**
   * Finds the definitions. A model without custom operators stays the very same.
   *
   * @throws BadInputException if a node has none, or does not fit its own, or two disagree
   */
  public static Definitions of(Model model, List<Template> templates) {
    OnnxModel onnx = model.onnx();
    Set<String> functions = LocalFunctions.names(onnx);
    SortedSet<String> operators = new TreeSet<>();
    Set<Device> devices = EnumSet.allOf(Device.class);
    List<Node> nodes = new ArrayList<>();
    for (Node node : onnx.graph().nodes()) {
      checkBodies(node, functions);
      List<Template> own =
          templates.stream()
              .filter(t -> t.header().definition().filter(d -> d.defines(node)).isPresent())
              .toList();
      if (own.isEmpty()) {
        if (isCustom(node, functions)) {
          throw undefined(node);
        }
        nodes.add(node);
      } else {
        nodes.add(mark(node, own));
        operators.add(name(node));
        devices.retainAll(own.stream().map(Template::device).toList());
      }
    }
    Model marked =
        operators.isEmpty()
            ? model
            : Model.of(ShapeInference.infer(onnx.withGraph(onnx.graph().withNodes(nodes))));
    return new Definitions(marked, operators, devices);
  }

  private static String name(Node node) {
    return node.domain() + "." + node.op();
  }

  private static boolean isCustom(Node node, Set<String> functions) {
    return !RUNTIME_DOMAINS.matcher(node.domain()).matches() && !functions.contains(name(node));
  }

  private static void checkBodies(Node node, Set<String> functions) {
    for (Graph body : Subgraphs.of(node)) {
      for (Node inner : body.nodes()) {
        if (isCustom(inner, functions)) {
          throw new BadInputException(
              "the custom operator %s is inside %s, and a template can define one only in the main graph"
                  .formatted(name(inner), node));
        }
        checkBodies(inner, functions);
      }
    }
  }

  private static BadInputException undefined(Node node) {
    String inputs =
        IntStream.range(0, node.inputs().size()).mapToObj(i -> "x" + i).collect(joining(", "));
    return new BadInputException(
        ("%s is of the operator %s, which ONNX Runtime lacks and no template defines. Write one that starts with"
                + " '// @defines %s(%s)' (docs/kernels.md), and pass it with --kernels")
            .formatted(node, name(node), name(node), inputs));
  }

  private static Node mark(Node node, List<Template> templates) {
    Template first = templates.getFirst();
    CustomOperator declared = first.header().definition().orElseThrow();
    for (Template other : templates) {
      if (!other.header().definition().orElseThrow().agreesWith(declared)) {
        throw new BadInputException(
            "%s and %s both define %s, and must have the same @defines, @attribute and @output lines"
                .formatted(first, other, declared.name()));
      }
    }
    try {
      return declared.mark(node);
    } catch (BadInputException e) {
      throw new BadInputException(first + ": " + e.getMessage(), e);
    }
  }

  /**
   * Narrows the user's choice of a device to where the operators are defined.
   *
   * @throws BadInputException if that leaves none
   */
  public Optional<Device> device(Optional<Device> wanted) {
    if (devices.isEmpty() || !wanted.map(devices::contains).orElse(true)) {
      throw new BadInputException(
          "the templates do not define %s %s: that takes a .cu file for the GPU, and a .cpp or .c file for the CPU"
              .formatted(
                  String.join(" and ", operators),
                  wanted
                      .map(d -> "for the " + Workshops.noun(d))
                      .orElse("for one and the same device")));
    }
    return devices.size() == 1 ? devices.stream().findFirst() : wanted;
  }

  /** Whether a provider can run a model that {@link #of} gave: any, unless it takes templates. */
  public static boolean canRun(Provider provider, Model model) {
    return !CustomOperator.anyIn(model.onnx())
        || Workshops.on(provider.device())
            .filter(workshop -> workshop.provider().equals(provider.name()))
            .isPresent();
  }
}
