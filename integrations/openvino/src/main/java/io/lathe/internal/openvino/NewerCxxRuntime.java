package io.lathe.internal.openvino;

import io.lathe.internal.util.NativePrelude;
import java.lang.foreign.Arena;
import java.lang.foreign.SymbolLookup;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

/**
 * Loads the C++ runtime that conda-forge's OpenVINO brings, before ONNX Runtime can load the
 * system's. That one is often too old for OpenVINO, while the newer serves both.
 */
public final class NewerCxxRuntime implements NativePrelude {
  @Override
  public void prepare() {
    try {
      Installation.find(System.getenv())
          .flatMap(NewerCxxRuntime::beside)
          .ifPresent(file -> SymbolLookup.libraryLookup(file, Arena.global()));
    } catch (IllegalArgumentException _) {
      // OpenVINO will not load either, and says so then.
    }
  }

  static Optional<Path> beside(Path library) {
    return Optional.of(library.resolveSibling("libstdc++.so.6")).filter(Files::exists);
  }
}
