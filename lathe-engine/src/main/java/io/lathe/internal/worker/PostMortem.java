package io.lathe.internal.worker;

import io.lathe.internal.util.UserFiles;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Says how a worker died, and what the user can do about it. */
final class PostMortem {
  private static final System.Logger LOG = System.getLogger(PostMortem.class.getName());
  private static final Pattern SIGNAL = Pattern.compile("(?m)^#\\s+(SIG[A-Z]+|EXCEPTION_\\w+)");
  private static final Pattern FRAME = Pattern.compile("# Problematic frame:\\R# \\w+\\s+(.+)");
  private static final int SIGNALLED = 128;
  private static final int MAX_QUOTE = 300;
  private static final String NATIVE_FAULT =
      " This is a fault in the provider or its native library: try another version of it."
          + " --verbose shows the crash report.";

  private PostMortem() {}

  static String of(String doing, int status, Path crashLog, List<String> printed) {
    String log = UserFiles.textIfAny(crashLog);
    LOG.log(System.Logger.Level.DEBUG, log);
    Matcher signal = SIGNAL.matcher(log);
    if (signal.find()) {
      Matcher frame = FRAME.matcher(log);
      String where = frame.find() ? " in " + frame.group(1).strip().replaceAll("\\s+", " ") : "";
      return "its process crashed while %s: %s%s.%s"
          .formatted(doing, signal.group(1), where, NATIVE_FAULT);
    }
    if (log.contains("insufficient memory")) {
      return "its process ran out of memory while %s. Free some, or use smaller inputs."
          .formatted(doing);
    }
    String quote = printed.isEmpty() ? "" : " It last printed: " + shorten(printed.getLast());
    return switch (status - SIGNALLED) {
      case 9 ->
          ("its process was killed (SIGKILL) while %s, as the system does when memory runs out."
                  + " Free some, or use smaller inputs.")
              .formatted(doing);
      case 6 -> "its process aborted (SIGABRT) while %s.%s%s".formatted(doing, NATIVE_FAULT, quote);
      case 11 -> "its process crashed while %s: SIGSEGV.%s%s".formatted(doing, NATIVE_FAULT, quote);
      default ->
          "its process exited with status %s while %s. --verbose shows all its output.%s"
              .formatted(status, doing, quote);
    };
  }

  private static String shorten(String line) {
    return line.length() > MAX_QUOTE ? "..." + line.substring(line.length() - MAX_QUOTE) : line;
  }
}
