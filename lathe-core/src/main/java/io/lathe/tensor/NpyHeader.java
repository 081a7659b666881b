package io.lathe.tensor;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.lathe.error.BadInputException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * The start of an npy file: a magic string, a version and a Python dictionary.
 *
 * @param kind NumPy's letter for the element type, such as {@code f}
 * @param width an element's size, in characters for the kind {@code U} and otherwise in bytes
 */
record NpyHeader(char kind, int width, boolean bigEndian, boolean fortranOrder, Shape shape) {
  private static final String MAGIC = "\u0093NUMPY";
  private static final int MAX_BYTES = 65_535;
  private static final int MAX_RANK = 64;
  private static final int ALIGNMENT = 64;

  private static final Pattern DESCR = entry("descr", "(\\[|['\"][^'\"]*['\"])");
  private static final Pattern FORTRAN_ORDER = entry("fortran_order", "(True|False)");
  private static final Pattern SHAPE = entry("shape", "\\(([^)]*)\\)");
  private static final Pattern ELEMENT = Pattern.compile("['\"]([<>|=]?)([a-zA-Z])(\\d{1,8})['\"]");

  private static final Map<String, DataType> NUMBERS =
      Map.ofEntries(
          Map.entry("b1", DataType.BOOL),
          Map.entry("i1", DataType.INT8),
          Map.entry("i2", DataType.INT16),
          Map.entry("i4", DataType.INT32),
          Map.entry("i8", DataType.INT64),
          Map.entry("u1", DataType.UINT8),
          Map.entry("u2", DataType.UINT16),
          Map.entry("u4", DataType.UINT32),
          Map.entry("u8", DataType.UINT64),
          Map.entry("f2", DataType.FLOAT16),
          Map.entry("f4", DataType.FLOAT32),
          Map.entry("f8", DataType.FLOAT64),
          Map.entry("c8", DataType.COMPLEX64),
          Map.entry("c16", DataType.COMPLEX128));

  private static Pattern entry(String key, String value) {
    return Pattern.compile("['\"]" + key + "['\"]\\s*:\\s*" + value);
  }

  static NpyHeader of(Tensor tensor) {
    if (tensor.shape().rank() > MAX_RANK) {
      throw new BadInputException("NumPy arrays have at most " + MAX_RANK + " axes");
    }
    if (tensor.dataType() == DataType.STRING) {
      int longest =
          tensor.strings().stream().mapToInt(s -> s.codePointCount(0, s.length())).max().orElse(0);
      return new NpyHeader('U', Math.max(1, longest), false, false, tensor.shape());
    }
    for (Map.Entry<String, DataType> number : NUMBERS.entrySet()) {
      if (number.getValue() == tensor.dataType()) {
        int width = (int) tensor.dataType().byteSize(1);
        return new NpyHeader(number.getKey().charAt(0), width, false, false, tensor.shape());
      }
    }
    throw new BadInputException("NumPy files cannot hold " + tensor.dataType() + " elements");
  }

  static NpyHeader read(InputStream in) throws IOException {
    String magic = new String(in.readNBytes(MAGIC.length()), ISO_8859_1);
    if (!magic.equals(MAGIC)) {
      throw new BadInputException(
          magic.startsWith("PK") ? "it is an npz archive, not one array" : "it is not an npy file");
    }
    int version = take(in, 2).get();
    if (version < 1 || version > 3) {
      throw new BadInputException("npy format version " + version + " is not supported");
    }
    int length = version == 1 ? Short.toUnsignedInt(take(in, 2).getShort()) : take(in, 4).getInt();
    if (length < 0 || length > MAX_BYTES) {
      throw damaged();
    }
    // Version 3 is UTF-8, which only matters for the field names of structured arrays.
    String text = new String(take(in, length).array(), ISO_8859_1);
    Matcher element = element(find(DESCR, text));
    return new NpyHeader(
        element.group(2).charAt(0),
        Integer.parseInt(element.group(3)),
        element.group(1).equals(">"),
        find(FORTRAN_ORDER, text).equals("True"),
        parseShape(find(SHAPE, text)));
  }

  private static Matcher element(String descr) {
    if (descr.contains("O")) {
      throw new BadInputException(
          "it is an array of pickled Python objects: save an array of numbers or strings,"
              + " such as x.astype(np.float32) or x.astype(str)");
    }
    if (descr.equals("[")) {
      throw new BadInputException("it is a structured array: save each field as its own array");
    }
    if (descr.matches("['\"].(V[12]|f1)['\"]")) {
      throw new BadInputException(
          "NumPy has not recorded its type, as happens to those of ml_dtypes: save"
              + " x.astype(np.float32) or x.astype(np.int32), which is converted back exactly");
    }
    Matcher element = ELEMENT.matcher(descr);
    if (!element.matches()) {
      throw new BadInputException("NumPy's type " + descr + " has no equal in ONNX");
    }
    return element;
  }

  private static Shape parseShape(String tuple) {
    try {
      long[] dims =
          Arrays.stream(tuple.split("[,\\sL]+", -1)) // Python 2 wrote "3L".
              .filter(dim -> !dim.isEmpty())
              .mapToLong(Long::parseLong)
              .toArray();
      if (dims.length > MAX_RANK) {
        throw damaged();
      }
      return Shape.of(dims);
    } catch (NumberFormatException e) {
      throw damaged();
    }
  }

  private static String find(Pattern entry, String text) {
    Matcher matcher = entry.matcher(text);
    if (!matcher.find()) {
      throw damaged();
    }
    return matcher.group(1);
  }

  private static ByteBuffer take(InputStream in, int count) throws IOException {
    byte[] bytes = in.readNBytes(count);
    if (bytes.length < count) {
      throw new BadInputException("its header is truncated");
    }
    return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
  }

  private static BadInputException damaged() {
    return new BadInputException("its header is damaged");
  }

  DataType dataType() {
    boolean text = (kind == 'U' || kind == 'S') && width > 0;
    DataType type = text ? DataType.STRING : NUMBERS.get("" + kind + width);
    if (type == null) {
      throw new BadInputException("NumPy's type '" + kind + width + "' has no equal in ONNX");
    }
    return type;
  }

  int elementBytes() {
    return kind == 'U' ? width * Integer.BYTES : width;
  }

  /** Returns the size of the units whose bytes the byte order arranges. */
  int wordBytes() {
    return switch (kind) {
      case 'U' -> Integer.BYTES;
      case 'S' -> 1;
      case 'c' -> width / 2;
      default -> width;
    };
  }

  /** Returns the header in format version 1, padded so that the data is aligned. */
  byte[] toBytes() {
    String dims =
        Arrays.stream(shape.toArray()).mapToObj(Long::toString).collect(Collectors.joining(", "));
    String text =
        "{'descr': '%s%s%s', 'fortran_order': %s, 'shape': (%s), }"
            .formatted(
                wordBytes() == 1 ? '|' : bigEndian ? '>' : '<',
                kind,
                width,
                fortranOrder ? "True" : "False",
                shape.rank() == 1 ? dims + "," : dims);
    int prefix = MAGIC.length() + 4;
    text += " ".repeat(Math.floorMod(-(prefix + text.length() + 1), ALIGNMENT)) + "\n";
    return ByteBuffer.allocate(prefix + text.length())
        .order(ByteOrder.LITTLE_ENDIAN)
        .put(MAGIC.getBytes(ISO_8859_1))
        .put(new byte[] {1, 0})
        .putShort((short) text.length())
        .put(text.getBytes(ISO_8859_1))
        .array();
  }
}
