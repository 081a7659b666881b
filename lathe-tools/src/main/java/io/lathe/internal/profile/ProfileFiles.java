package io.lathe.internal.profile;

import io.lathe.internal.util.AtomicFiles;
import io.lathe.internal.util.Json;
import io.lathe.profile.CallProfile;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Writes a profile, its flame graph and its trace into a folder. */
public final class ProfileFiles {
  private ProfileFiles() {}

  public static List<Path> write(CallProfile profile, Path folder) {
    Map<String, String> files = new LinkedHashMap<>();
    files.put("profile.json", Json.write(profile));
    files.put("flame.svg", FlameGraph.svg(profile));
    files.put("flame.folded", FlameGraph.folded(profile));
    files.put("trace.json", TraceFile.of(profile));
    files.forEach((name, text) -> AtomicFiles.writeString(folder.resolve(name), text));
    return files.keySet().stream().map(folder::resolve).toList();
  }
}
