package io.lathe.internal.bundle;

import com.fasterxml.jackson.databind.JsonNode;
import io.lathe.error.BadInputException;
import io.lathe.internal.util.Json;
import io.lathe.model.Port;
import io.lathe.model.Signature;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.zip.CRC32C;

/**
 * The contents of a bundle's {@code manifest.json}.
 *
 * @param plan the folder of the provider's files, relative to the bundle
 * @param files every file in that folder
 * @param documents the files beside the manifest, such as the report; an older bundle lists none
 * @param userKernels the templates among the files, for people: the provider decides what to refuse
 * @param environment the {@link RuntimeFacts} under which the plan was verified; an older bundle
 *     has none
 */
public record Manifest(
    String format,
    int formatVersion,
    String latheVersion,
    String provider,
    Ports signature,
    String plan,
    List<Entry> files,
    List<Entry> documents,
    List<String> userKernels,
    Map<String, String> environment) {

  static final String FILE = "manifest.json";
  static final String PLANS = "plan";
  private static final String FORMAT = "lathe-bundle";
  private static final int VERSION = 1;
  private static final long MAX_BYTES = 16L << 20;

  public Manifest {
    Objects.requireNonNull(provider, "'provider' is missing");
    Objects.requireNonNull(plan, "'plan' is missing");
    files = List.copyOf(Objects.requireNonNull(files, "'files' is missing"));
    documents = documents == null ? List.of() : List.copyOf(documents);
    userKernels = userKernels == null ? List.of() : List.copyOf(userKernels);
    environment = environment == null ? Map.of() : new TreeMap<>(environment);
    environment.forEach((key, fact) -> Objects.requireNonNull(fact, "'" + key + "' is null"));
    if (!plan.matches(PLANS + "/[0-9a-f]+")) {
      throw new IllegalArgumentException("'" + plan + "' is not a plan's folder");
    }
  }

  /** The model's signature, for people and tools that do not load the plan. */
  public record Ports(List<Declared> inputs, List<Declared> outputs) {}

  /** One input or output, with its type as in {@code float32[batch,3,224,224]}. */
  public record Declared(String name, String type, boolean optional) {
    static Declared of(Port port) {
      return new Declared(port.name(), port.type().toString(), port.optional());
    }
  }

  /**
   * One file, by its path in the plan's folder. CRC-32C runs at memory speed, so that checking adds
   * little to opening; it finds damage, and makes no claim about who wrote the file.
   */
  public record Entry(String path, long bytes, String crc32c) {
    public Entry {
      Objects.requireNonNull(crc32c, "'crc32c' is missing");
      // Replacing a bundle deletes the files that it lists, so they must all be inside it.
      Path relative = Path.of(Objects.requireNonNull(path, "'path' is missing"));
      if (relative.getRoot() != null || relative.normalize().startsWith("..")) {
        throw new IllegalArgumentException("'" + path + "' is outside the plan's folder");
      }
    }

    static Entry of(Path folder, Path file) throws IOException {
      String path = folder.relativize(file).toString();
      return new Entry(
          path.replace(file.getFileSystem().getSeparator(), "/"), Files.size(file), checksum(file));
    }
  }

  static Manifest of(
      String provider,
      Signature signature,
      String plan,
      List<Entry> files,
      List<Entry> documents,
      Map<String, String> environment) {
    Ports ports =
        new Ports(
            signature.inputs().stream().map(Declared::of).toList(),
            signature.outputs().stream().map(Declared::of).toList());
    List<String> kernels =
        files.stream()
            .map(Entry::path)
            .filter(path -> path.matches("(?is)(.*/)?templates/[^/]+\\.(cu|c|cc|cpp|cxx)"))
            .toList();
    return new Manifest(
        FORMAT,
        VERSION,
        Version.current(),
        provider,
        ports,
        plan,
        files,
        documents,
        kernels,
        environment);
  }

  /** Reads the manifest of the bundle in a folder. */
  public static Manifest read(Path folder) {
    Path file = folder.resolve(FILE);
    if (!Files.isDirectory(folder)) {
      throw notABundle(folder, Files.exists(folder) ? "it is a file" : "there is no such folder");
    }
    if (!Files.isRegularFile(file)) {
      throw notABundle(folder, "it has no " + FILE);
    }
    if (file.toFile().length() > MAX_BYTES) {
      throw damaged(folder, FILE, "is over the limit of 16 MiB");
    }
    // A later format may change any other field, so these two are read on their own first.
    JsonNode header = Json.read(file, JsonNode.class);
    if (!header.path("format").asText().equals(FORMAT)) {
      throw notABundle(folder, "its " + FILE + " is not Lathe's");
    }
    int version = header.path("format_version").asInt();
    if (version > VERSION) {
      throw new BadInputException(
          "the bundle %s has format %s, and this Lathe reads up to format %s: upgrade Lathe"
              .formatted(folder, version, VERSION));
    }
    if (version < 1) {
      throw damaged(folder, FILE, "has no format version");
    }
    return Json.read(file, Manifest.class);
  }

  /** Returns the signature that the manifest of the bundle in a folder declares. */
  public Signature parseSignature(Path folder) {
    Supplier<BadInputException> fault = () -> damaged(folder, FILE, "has no readable signature");
    if (signature == null) {
      throw fault.get();
    }
    return new Signature(
        TypeText.ports(signature.inputs()).orElseThrow(fault),
        TypeText.ports(signature.outputs()).orElseThrow(fault));
  }

  /** Checks that each listed file is as it was written. */
  public void verify(Path folder) throws IOException {
    for (Entry entry : files) {
      String name = plan + "/" + entry.path();
      Path file = folder.resolve(name);
      if (!Files.isRegularFile(file)) {
        throw damaged(folder, name, "is missing");
      }
      if (Files.size(file) != entry.bytes()) {
        throw damaged(folder, name, "has " + Files.size(file) + " bytes, not " + entry.bytes());
      }
      if (!checksum(file).equals(entry.crc32c())) {
        throw damaged(folder, name, "does not match its checksum");
      }
    }
  }

  /** Returns the documents that are not as they were written. A deployment may leave them out. */
  public List<String> changedDocuments(Path folder) throws IOException {
    List<String> changed = new ArrayList<>();
    for (Entry entry : documents) {
      Path file = folder.resolve(entry.path());
      if (Files.isRegularFile(file)
          && Files.isReadable(file)
          && !checksum(file).equals(entry.crc32c())) {
        changed.add(entry.path());
      }
    }
    return changed;
  }

  private static String checksum(Path file) throws IOException {
    CRC32C crc = new CRC32C();
    // An empty file stays unopened, since closing a plan's lock file would end the lock.
    if (Files.size(file) == 0) {
      return HexFormat.of().toHexDigits((int) crc.getValue());
    }
    try (FileChannel channel = FileChannel.open(file)) {
      ByteBuffer buffer = ByteBuffer.allocateDirect(Math.clamp(channel.size(), 1, 1 << 18));
      while (channel.read(buffer) >= 0) {
        crc.update(buffer.flip());
        buffer.clear();
      }
    }
    return HexFormat.of().toHexDigits((int) crc.getValue());
  }

  private static BadInputException notABundle(Path folder, String why) {
    return new BadInputException(folder + " is not a bundle: " + why);
  }

  private static BadInputException damaged(Path folder, String file, String fault) {
    return new BadInputException(
        "the bundle %s is damaged: %s %s; copy it again, or optimize the model again"
            .formatted(folder, file, fault));
  }
}
