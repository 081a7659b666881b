package io.lathe.internal.kernel.template;

import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.lower.Target;
import io.lathe.internal.kernel.tune.Choice;
import io.lathe.internal.size.Size;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;

/** A kernel template or a library: a source of variants. */
public interface Family {
  /** Returns the first word of its variants' ids. */
  String name();

  /** Returns its legal variants for an operation, the most promising first; none if it has none. */
  List<Variant> variants(Operation operation, Target target);

  /**
   * Returns the variants that serve an operation at all values of its open sizes, the most
   * promising at the {@code typical} values first.
   */
  default List<Variant> variants(Operation operation, Target target, ToLongFunction<Size> typical) {
    return List.of();
  }

  /** Returns whether a variant, by its id, is of this family. */
  default boolean owns(String variant) {
    return Variant.isOf(name(), variant);
  }

  /** Returns the variant with this id, if the operation has it. */
  default Optional<Variant> find(Operation operation, Target target, String id) {
    return variants(operation, target).stream().filter(each -> each.id().equals(id)).findFirst();
  }

  /** Returns a variant that has no knobs, of a family whose code is as of {@code revision}. */
  default Variant variant(String configuration, String revision, Supplier<List<Launch>> launches) {
    String id = name() + " " + configuration;
    return new Variant(id, launches, () -> Choice.plain(id, name(), revision));
  }
}
