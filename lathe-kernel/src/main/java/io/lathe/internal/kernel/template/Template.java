package io.lathe.internal.kernel.template;

import static java.util.stream.Collectors.joining;

import io.lathe.error.BadInputException;
import io.lathe.internal.kernel.lower.Digest;
import io.lathe.internal.kernel.tune.Choice;
import io.lathe.internal.util.UserFiles;
import io.lathe.plan.Device;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * A kernel's source with the header that says where it applies and how it can vary.
 *
 * @param file its name, without a folder
 * @param function the name of its entry point
 * @param words the identifiers in its code; one that names a member starts with a dot
 * @param own whether it ships with Lathe
 */
public record Template(
    String file,
    String text,
    Device device,
    Header header,
    String function,
    Set<String> words,
    boolean own) {

  private static final long MAX_BYTES = 1 << 20;
  private static final Pattern ENTRY =
      Pattern.compile(
          "extern\\s+\"C\"[^;{]*?\\b(\\w+)\\s*\\(\\s*(?:(?:const|__grid_constant__)\\s+){0,2}Io\\s+\\w+\\s*\\)");

  /** Plain C has no {@code extern "C"}, so its entry is the last function of the form. */
  private static final Pattern PLAIN_ENTRY =
      Pattern.compile(
          "(?s).*\\bvoid\\s+(\\w+)\\s*\\(\\s*(?:const\\s+)?(?:struct\\s+)?Io\\s+\\w+\\s*,\\s*(?:const\\s+)?int\\s+\\w+\\s*\\)");

  private static final Pattern COMMENT = Pattern.compile("//.*|/\\*[\\s\\S]*?\\*/");
  private static final Pattern WORD = Pattern.compile("(\\.|->)?\\s*+([A-Za-z_]\\w*)");

  /** Returns the device for which a file of this name is a template, if it is one. */
  public static Optional<Device> device(String file) {
    String name = file.toLowerCase(Locale.ROOT);
    if (name.endsWith(".cu")) {
      return Optional.of(Device.CUDA);
    }
    return name.matches("(?s).*\\.(c|cc|cpp|cxx)") ? Optional.of(Device.CPU) : Optional.empty();
  }

  /**
   * Reads a user's template.
   *
   * @throws BadInputException naming the file, the line and the fault
   */
  public static Template read(Path path) {
    return UserFiles.read(
        path,
        () -> {
          if (Files.size(path) > MAX_BYTES) {
            throw new BadInputException("it is over 1 MiB, which is too long for a template");
          }
          return parse(String.valueOf(path.getFileName()), decode(Files.readAllBytes(path)), false);
        });
  }

  /**
   * Code that was pasted together has invisible marks and no-break spaces, which compilers refuse.
   */
  private static String decode(byte[] bytes) throws IOException {
    return UserFiles.text(bytes)
        .replace("\uFEFF", "")
        .replace('\u00A0', ' ')
        .replaceAll("\r\n?", "\n");
  }

  public static Template parse(String file, String text, boolean own) {
    Device device =
        device(file)
            .orElseThrow(
                () ->
                    new BadInputException(
                        file + " is not a template: those end in .cu, .c, .cc, .cpp or .cxx"));
    Header header = HeaderParser.parse(file, text, device);
    String code = COMMENT.matcher(text).replaceAll(" ");
    Matcher entry = ENTRY.matcher(code.replaceAll(",\\s*(const\\s+)?int\\s+\\w+\\s*\\)", ")"));
    if (!entry.find()
        && !(device == Device.CPU && entry.reset(code).usePattern(PLAIN_ENTRY).lookingAt())) {
      throw new BadInputException(
          "%s has no function of the form %s"
              .formatted(
                  file,
                  device == Device.CUDA
                      ? "extern \"C\" __global__ void NAME(const Io io)"
                      : "extern \"C\" void NAME(const Io io, int job)"));
    }
    return new Template(file, text, device, header, entry.group(1), words(code), own);
  }

  public static boolean isUsers(String variant) {
    return variant.startsWith(Choice.USER);
  }

  /** Returns this template, counting the words of a header that it includes as its own. */
  public Template including(String header) {
    Set<String> all = new HashSet<>(words);
    all.addAll(words(COMMENT.matcher(header).replaceAll(" ")));
    return new Template(file, text, device, this.header, function, Set.copyOf(all), own);
  }

  private static Set<String> words(String code) {
    return WORD.matcher(code)
        .results()
        .map(word -> (word.group(1) == null ? "" : ".") + word.group(2))
        .collect(Collectors.toUnmodifiableSet());
  }

  /**
   * Whether a constant may be an open size. A custom operator has dozens of constants, so one that
   * takes any at run time need not list those that it never names.
   */
  boolean takesOpen(String constant) {
    return header.runTime().contains(constant)
        || (header.definition().isPresent()
            && !header.runTime().isEmpty()
            && !words(text).contains(constant));
  }

  /** Whether its {@code Io} has, after the pointers, the range of the next kernels' weights. */
  public boolean prefetches() {
    return device == Device.CUDA
        && words.contains(".upcoming")
        && header.pointers().stream().noneMatch(pointer -> pointer.name().equals("upcoming"));
  }

  /** Returns the first word of its variants' ids. */
  public String name() {
    String stem = file.substring(0, file.lastIndexOf('.')).replaceAll("[^\\p{L}\\p{N}_.-]", "_");
    return own
        ? header.label().map(label -> label.split(" ", 2)[0]).orElse(stem)
        : Choice.USER + stem;
  }

  /** Returns whether a variant, by its id, comes from this template. */
  public boolean owns(String variant) {
    return Variant.isOf(name(), variant);
  }

  /** Returns the id of its variants, with {@code {NAME}} in the place of each value. */
  String label() {
    String knobs =
        header.knobs().stream()
            .map(knob -> " %s={%s}".formatted(knob.name(), knob.name()))
            .collect(joining());
    return header.label().map(label -> own ? label : name() + " " + label).orElse(name() + knobs);
  }

  /** Returns a name for its content, which changes with every edit. */
  public String revision() {
    return Digest.of(text);
  }

  @Override
  public String toString() {
    return file;
  }
}
