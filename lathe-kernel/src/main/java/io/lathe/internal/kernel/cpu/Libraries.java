package io.lathe.internal.kernel.cpu;

import io.lathe.error.BadInputException;
import io.lathe.error.LatheException;
import io.lathe.internal.util.Parallel;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The machine code of units, each compiled at most once. Safe from many threads. */
final class Libraries {
  private final Supplier<Compiler> finder;
  private final Map<String, byte[]> code;
  private final Map<String, String> failures = new ConcurrentHashMap<>();
  private @Nullable Compiler compiler;

  /** Starts with some code, by its unit's key. No compiler is looked for until one is needed. */
  Libraries(Map<String, byte[]> given, Supplier<Compiler> finder) {
    this.code = new ConcurrentHashMap<>(given);
    this.finder = finder;
  }

  synchronized Compiler compiler() {
    if (compiler == null) {
      compiler = finder.get();
    }
    return compiler;
  }

  boolean has(Unit unit) {
    return code.containsKey(unit.key()) || failures.containsKey(unit.key());
  }

  /** Compiles on all cores, and starts no more once {@code isOver}. This runs none of the code. */
  void compile(List<Unit> units, BooleanSupplier isOver) {
    Map<String, Unit> missing = new LinkedHashMap<>();
    units.stream().filter(unit -> !has(unit)).forEach(unit -> missing.put(unit.key(), unit));
    if (missing.isEmpty()) {
      return;
    }
    Compiler found = compiler();
    Parallel.forEach(List.copyOf(missing.values()), unit -> compile(found, unit, isOver));
  }

  private void compile(Compiler found, Unit unit, BooleanSupplier isOver) {
    try {
      if (!isOver.getAsBoolean()) {
        code.put(unit.key(), found.compile(unit));
      }
    } catch (LatheException e) {
      failures.put(unit.key(), String.valueOf(e.getMessage()));
    }
  }

  Optional<String> failure(Unit unit) {
    return Optional.ofNullable(failures.get(unit.key()));
  }

  /**
   * Returns the code of units, by key.
   *
   * @throws BadInputException if one does not compile
   */
  SequencedMap<String, byte[]> code(List<Unit> units) {
    compile(units, () -> false);
    SequencedMap<String, byte[]> found = new LinkedHashMap<>();
    for (Unit unit : units) {
      byte[] own = code.get(unit.key());
      if (own == null) {
        throw new BadInputException(failure(unit).orElse(unit.template() + " was not compiled"));
      }
      found.put(unit.key(), own);
    }
    return found;
  }

  /** Loads units, by key, which runs any static initializers that they have. */
  SequencedMap<String, Library> load(List<Unit> units) {
    SequencedMap<String, Library> loaded = new LinkedHashMap<>();
    code(units).forEach((key, bytes) -> loaded.put(key, Library.load(bytes)));
    return loaded;
  }
}
