package io.lathe.tensor;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.error.BadInputException;
import io.lathe.internal.testing.Python;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class NumpyFilesTest {
  private static final Tensor SIX = Tensor.of(Shape.of(2, 3), 1, 2, 3, 4, 5, 6);

  @TempDir Path folder;

  private Path npy(String descr, String fortran, String shape, String data) throws IOException {
    String header =
        "{'descr': %s, 'fortran_order': %s, 'shape': %s}\n".formatted(descr, fortran, shape);
    String file = "\u0093NUMPY\1\0" + (char) header.length() + "\0" + header + data;
    return Files.writeString(folder.resolve("x.npy"), file, ISO_8859_1);
  }

  @Test
  @Tag("python")
  void numpyReadsBackWhatItWrote() throws Exception {
    Python.run("numpy_cases.py", "write", folder);
    Path copies = folder.resolve("copies");
    for (String name : List.of("plain.npz", "compressed.npz", "nothing.npz")) {
      Npz.write(copies.resolve(name), Npz.read(folder.resolve(name)).asMap());
    }
    for (String name : List.of("version1.npy", "version2.npy", "version3.npy")) {
      Npy.write(copies.resolve(name), Npy.read(folder.resolve(name)));
    }
    Python.run("numpy_cases.py", "check", folder);
  }

  @Test
  @Tag("python")
  void narrowFloatsAreThoseOfMlDtypes() throws Exception {
    Python.run("numpy_cases.py", "narrow", folder);
    Tensors tables = Npz.read(folder.resolve("narrow.npz"));
    for (DataType type : DataType.values()) {
      if (type.isFloat() && type.isNarrow()) {
        int bits = type.bits();
        Tensor codes = Tensor.zeros(type, Shape.of(1L << bits));
        BitSet packed = new BitSet();
        for (int bit = 0; bit < bits * codes.shape().size(); bit++) {
          packed.set(bit, ((bit / bits) >> (bit % bits)) % 2 == 1);
        }
        codes.data().copyFrom(MemorySegment.ofArray(packed.toByteArray()));
        assertThat(codes.toFloats()).as("%s", type).isEqualTo(tables.get(type + "").toFloats());
        Tensor given = tables.get(type + " given");
        assertThat(Tensor.ofNarrow(type, given.shape(), given::getDouble).toFloats())
            .as("%s", type)
            .isEqualTo(tables.get(type + " rounded").toFloats());
      }
    }
    assertThatThrownBy(() -> Npy.read(folder.resolve("raw.npy"))).hasMessageContaining("ml_dtypes");
    assertThatThrownBy(() -> Tensor.ofNarrow(DataType.FLOAT8E4M3FN, Shape.of(), _ -> 465))
        .hasMessageContaining("465.0 does not fit");
  }

  @Test
  void readsBigEndianFortranOrder() throws IOException {
    Tensor tensor = Npy.read(npy("'>i2'", "True", "(2, 3)", "\0\1\0\4\0\2\0\5\0\3\1\0"));
    assertThat(tensor).hasToString("int16[2,3]");
    assertThat(tensor.toLongs()).containsExactly(1, 2, 3, 4, 5, 256);
  }

  @Test
  void keepsNamesOrderAndValues() {
    Map<String, Tensor> tensors = new LinkedHashMap<>();
    tensors.put("z/../ü:0", SIX);
    tensors.put("a.npy", Tensor.ofLongs(Shape.of(), -7));
    tensors.put("words", Tensor.ofStrings(Shape.of(2), List.of("", "😀 b")));
    tensors.put("none", Tensor.zeros(DataType.BOOL, Shape.of(0, 4)));
    Npz.write(folder.resolve("x.npz"), tensors);
    Tensors read = Npz.read(folder.resolve("x.npz"));
    assertThat(read).hasToString(tensors.toString());
    assertThat(read.get("z/../ü:0").toFloats()).isEqualTo(SIX.toFloats());
    assertThat(read.get("a.npy").toLongs()).containsExactly(-7);
    assertThat(read.get("words").strings()).containsExactly("", "😀 b");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      quoteCharacter = '`',
      textBlock =
          """
          '|O'; (1,); Python objects
          [('a', '<f4')]; (1,); structured
          '<M8[ns]'; (1,); no equal in ONNX
          '<f16'; (1,); no equal in ONNX
          '<f4'; (2,); truncated
          '<f4'; (1000000000000,); truncated
          '<f4'; (-1,); negative
          '<f4'; (x,); damaged
          """)
  void namesTheFaultOfAnArray(String descr, String shape, String cause) throws IOException {
    Path file = npy(descr, "False", shape, "1234");
    assertThatThrownBy(() -> Npy.read(file))
        .isInstanceOf(BadInputException.class)
        .hasMessageContainingAll("x.npy", cause);
  }

  @Test
  void tellsOneFormatFromTheOther() {
    Npy.write(folder.resolve("one"), SIX);
    Npz.write(folder.resolve("many"), Map.of("x", SIX));
    assertThatThrownBy(() -> Npz.read(folder.resolve("one"))).hasMessageContaining("numpy.savez");
    assertThatThrownBy(() -> Npy.read(folder.resolve("many"))).hasMessageContaining("npz archive");
  }

  @Test
  void aFailedWriteKeepsTheOldFile() {
    Path file = folder.resolve("x.npz");
    Npz.write(file, Map.of("x", SIX));
    assertThatThrownBy(
            () -> Npz.write(file, Map.of("y", Tensor.zeros(DataType.BFLOAT16, Shape.of(1)))))
        .isInstanceOf(BadInputException.class)
        .hasMessageContainingAll("'y'", "bfloat16");
    assertThat(Npz.read(file).asMap()).containsOnlyKeys("x");
  }

  @Test
  void aDamagedArchiveNeverGivesOtherValues() throws IOException {
    Path file = folder.resolve("x.npz");
    Npz.write(file, Map.of("x", SIX));
    byte[] good = Files.readAllBytes(file);
    Random random = new Random(1);
    for (int at = 0; at < good.length; at++) {
      Files.write(file, Arrays.copyOf(good, at));
      assertThatThrownBy(() -> Npz.read(file)).isInstanceOf(BadInputException.class);
      byte[] damaged = good.clone();
      damaged[at] ^= (byte) random.nextInt(1, 256);
      Files.write(file, damaged);
      try (Tensors read = Npz.read(file)) {
        read.asMap().values().forEach(x -> assertThat(x.toFloats()).isEqualTo(SIX.toFloats()));
      } catch (BadInputException e) {
        assertThat(e).hasMessageContaining("x.npz");
      }
    }
  }
}
