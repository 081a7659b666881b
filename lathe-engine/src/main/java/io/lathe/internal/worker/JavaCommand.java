package io.lathe.internal.worker;

import java.io.File;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.URISyntaxException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Starts a JVM like this one: the same binary, classes and the options that matter to a plan. */
final class JavaCommand {
  /** Left out are agents, debuggers, logs and recordings, which claim ports and files. */
  private static final Pattern INHERITED =
      Pattern.compile(
          "-D(?!com\\.sun\\.management|java\\.(class\\.path|io\\.tmpdir|util\\.logging)"
              + "|java\\.system\\.class\\.loader|jdk\\.module\\.|sun\\.java\\.).*"
              + "|-Xmx.*|-Xss.*|-[ed]a(:.*)?"
              + "|-XX:(MaxRAM\\w*|MaxDirectMemorySize|ActiveProcessorCount|TieredStopAtLevel"
              + "|SharedArchiveFile|UseAVX)=.*"
              + "|--(add-opens|add-exports|sun-misc-unsafe-memory-access)=.*|--enable-preview"
              + "|--add-modules=jdk\\..*",
          Pattern.DOTALL);

  private static final List<String> OWN =
      List.of(
          "--enable-native-access=ALL-UNNAMED",
          // No background threads that would disturb timing, and no files outside its folder.
          "-XX:+UseSerialGC",
          "-XX:-UsePerfData",
          "-XX:-CreateCoredumpOnCrash",
          "-Xlog:disable",
          "-Xlog:all=error,cds*=off,aot*=off:stderr");

  static final String CRASH_LOG = "crash.log";

  private JavaCommand() {}

  /**
   * Returns the command for a worker that can load a provider, and keeps its files in a folder.
   *
   * @throws IOException saying why no other process can be given the same classes
   */
  static ProcessBuilder of(Class<?> provider, Path folder, Path socket) throws IOException {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    if (ModuleLayer.boot().findModule("java.management").isEmpty()) {
      throw new IOException("this Java runtime lacks the module java.management");
    }
    ManagementFactory.getRuntimeMXBean().getInputArguments().stream()
        .filter(INHERITED.asMatchPredicate())
        .forEach(command::add);
    command.addAll(OWN);
    command.add("-Djava.io.tmpdir=" + folder);
    command.add("-XX:ErrorFile=" + folder.resolve(CRASH_LOG).toString().replace("%", "%%"));
    Set<String> classPath = new LinkedHashSet<>();
    addClassPath(WorkerMain.class.getClassLoader(), classPath);
    addClassPath(provider.getClassLoader(), classPath);
    command.addAll(List.of("-cp", String.join(File.pathSeparator, classPath)));
    command.addAll(List.of(WorkerMain.class.getName(), socket.toString()));
    ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true);
    // Their options are among the input arguments, and have been sifted with them.
    List.of("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS")
        .forEach(builder.environment()::remove);
    return builder;
  }

  /** Returns the system properties, of which the program may have set some since it started. */
  static Map<String, String> properties() {
    Map<String, String> properties = new HashMap<>();
    for (String name : System.getProperties().stringPropertyNames()) {
      String value = System.getProperty(name);
      if (value != null && INHERITED.matcher("-D" + name).matches()) {
        properties.put(name, value);
      }
    }
    return properties;
  }

  private static void addClassPath(@Nullable ClassLoader loader, Set<String> entries)
      throws IOException {
    if (loader == null || loader.equals(ClassLoader.getPlatformClassLoader())) {
      return;
    }
    if (loader.equals(ClassLoader.getSystemClassLoader())) {
      for (String property : List.of("java.class.path", "jdk.module.path")) {
        for (String entry : System.getProperty(property, "").split(File.pathSeparator, -1)) {
          if (!entry.isEmpty()) {
            entries.add(entry);
            if (property.equals("jdk.module.path") && Files.isDirectory(Path.of(entry))) {
              entries.add(entry + File.separator + "*");
            }
          }
        }
      }
      return;
    }
    if (!(loader instanceof URLClassLoader listed)) {
      throw new IOException("its classes come from a " + loader.getClass().getName());
    }
    addClassPath(loader.getParent(), entries);
    for (URL url : listed.getURLs()) {
      entries.add(file(url));
    }
  }

  private static String file(URL url) throws IOException {
    try {
      return new File(url.toURI()).toString();
    } catch (URISyntaxException | IllegalArgumentException e) {
      throw new IOException("the class path holds " + url + ", which is not a file", e);
    }
  }
}
