package io.lathe.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.error.BadInputException;
import io.lathe.model.Signature;
import java.math.BigDecimal;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ColumnsTest {
  private static final Options KEEP = Options.DEFAULT.withBadRows(new BadRows.Keep("why"));

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          x float32 n           | y float32 n     | z float                | no column 'x' for the input 'x', only [z]
          x float32 n           | y float32 n     | x float, x int         | 2 columns are named 'x'
          x float32 n           | y float32 n     | x float, Y int         | cannot append the column 'y'
          x float32 n           | y float32 n     | x float, why int       | cannot append the column 'why'
          x float32 n           | y float32 n     | x string               | the column 'x' is string
          x int64 n             | y float32 n     | x double               | the column 'x' is double
          x int64 n             | y float32 n     | x decimal(5,1)         | the column 'x' is decimal(5,1)
          x float32 n 4         | y float32 n     | x float                | or a flat one of 4 values
          x float32 n h 4       | y float32 n     | x array<float>         | an array for each axis
          x[*] float32 n        | y float32 n     | `x[*]` float           | no column can feed a sequence
          x? float32 n          | y float32 n     | z float                | no column feeds the model
          x float32             | y float32 n     | x float                | axis 0 of every input
          x float32 n; k int8 4 | y float32 n     | x float, k int         | axis 0 of every input
          x float32 n n         | y float32 n     | x array<float>         | axis 0 of every input
          x float32 n           | y float32       | x float                | y: float32[] has no batch axis
          x float32 n           | y float32 1 3   | x float                | y: float32[1,3] has no batch axis
          x float32 8           | y float32 3     | x float                | y: float32[3] has no batch axis
          x float32 n           | y float32 n n   | x float                | y: float32[n,n] has no batch axis
          x float32 n t         | y float32 t 2   | x array<float>         | y: float32[t,2] has no batch axis
          x float32 n           | y complex64 n   | x float                | no column can hold the output y
          x float32 n           | y[*] float32 n  | x float                | no column can hold the output y[*]
          """)
  void aSchemaThatDoesNotFitIsRefused(String inputs, String outputs, String columns, String said) {
    Signature signature = new Signature(Echo.ports(inputs), Echo.ports(outputs));
    assertThatThrownBy(() -> BatchLayout.of(signature, StructType.fromDDL(columns), KEEP))
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining(said);
  }

  @Test
  void portsAreChosenByName() {
    Signature signature =
        new Signature(
            Echo.ports("x float32 n; scale? float32"),
            Echo.ports("loss float32; a uint8 n 2 3; b uint64 m; c float16 ..."));
    StructType given = StructType.fromDDL("v float");
    Options options =
        Options.DEFAULT
            .withInput("x", "v")
            .withOutput("c", "C")
            .withOutput("b", "B")
            .withOutput("a", "A");
    assertThat(BatchLayout.of(signature, given, options).schema().catalogString())
        .isEqualTo("struct<v:float,C:array<float>,B:decimal(20,0),A:array<array<int>>>");
    assertThatThrownBy(() -> BatchLayout.of(signature, given, options.withInput("z", "v")))
        .hasMessageContaining("no input 'z'");
    assertThatThrownBy(() -> BatchLayout.of(signature, given, options.withOutput("z", "Z")))
        .hasMessageContaining("no output 'z'");
    assertThatThrownBy(() -> BatchLayout.of(signature, given, options.withInput("scale", "s")))
        .hasMessageContaining("no column 's'");
  }

  @Test
  void valuesKeepTheirPlaces() {
    List<?> nested = List.of(List.of(1L, 2L, 3L), List.of(4L, 5L, 6L));
    assertThat(echo("int64 n 2 w", "array<array<bigint>>", nested)).isEqualTo(nested);
    assertThat(echo("int64 n 2 3", "array<int>", List.of(1, 2, 3, 4, 5, 6))).isEqualTo(nested);
    assertThat(echo("int64 ...", "array<array<bigint>>", nested))
        .isEqualTo(List.of(1L, 2L, 3L, 4L, 5L, 6L));
    assertThat(echo("int64 n t 3", "array<array<bigint>>", List.of())).isEqualTo(List.of());
    assertThat(echo("float64 n 1", "double", 0.1)).isEqualTo(List.of(0.1));
    assertThat(echo("string n 2", "array<string>", List.of("", "東京"))).isEqualTo(List.of("", "東京"));
    assertThat(echo("bool n 2", "array<boolean>", List.of(true, false)))
        .isEqualTo(List.of(true, false));
    assertThat(echo("uint8 n t", "binary", new byte[] {1, -1})).isEqualTo(List.of(1, 255));
    DataType vector = SQLDataTypes.VectorType();
    assertThat(echo("float32 n 2", vector, Vectors.dense(1, 2))).isEqualTo(List.of(1f, 2f));
    assertThat(echo("float32 n 2", vector, Vectors.sparse(2, new int[] {1}, new double[] {5})))
        .isEqualTo(List.of(0f, 5f));
  }

  @Test
  void aRowOfTheWrongShapeIsBad() {
    assertThat(echo("int64 n", "int", null)).isEqualTo("the column 'x' is null");
    assertThat(echo("int64 n t", "array<int>", Arrays.asList(1, null)))
        .isEqualTo("the column 'x' has a null element");
    assertThat(echo("int64 n h w", "array<array<int>>", Arrays.asList(List.of(1), null)))
        .isEqualTo("the column 'x' has a null element");
    assertThat(echo("int64 n 2", "array<int>", List.of(1)))
        .isEqualTo("the column 'x' has the shape [1], but feeds x: int64[n,2]");
    assertThat(echo("int64 n 2 2", "array<int>", List.of(1)))
        .asString()
        .contains("has 1 values", "takes 4");
    assertThat(
            echo(
                "int64 n h w",
                "array<array<int>>",
                List.of(List.of(1), List.of(2, 3, 4), List.of(5, 6))))
        .asString()
        .contains("arrays of 1 and of 3 values");
    assertThat(echo("int64 n t t", "array<array<int>>", List.of(List.of(1, 2))))
        .asString()
        .contains("has 2 for 't', which is 1 elsewhere");
  }

  @ParameterizedTest
  @CsvSource({
    "int8, -128, 127",
    "uint8, 0, 255",
    "int16, -32768, 32767",
    "uint16, 0, 65535",
    "int32, -2147483648, 2147483647",
    "uint32, 0, 4294967295",
    "int64, -9223372036854775808, 9223372036854775807",
    "uint64, 0, 18446744073709551615"
  })
  void integersNeverWrap(String type, BigDecimal least, BigDecimal most) {
    for (BigDecimal value :
        List.of(least, most, least.subtract(BigDecimal.ONE), most.add(BigDecimal.ONE))) {
      String expected =
          value.compareTo(least) >= 0 && value.compareTo(most) <= 0
              ? value.toString()
              : "the column 'x' has %s, which is outside the range of %s".formatted(value, type);
      assertThat(echo(type + " n", "decimal(20,0)", value)).hasToString(expected);
      if (value.toBigInteger().bitLength() < Long.SIZE) {
        assertThat(echo(type + " n", "bigint", value.longValue())).hasToString(expected);
      }
    }
  }

  @ParameterizedTest
  @CsvSource({
    "float32, 0.1, 0.1, 1e39",
    "float16, 2049, 2048, 65520",
    "bfloat16, 257, 256, 3.4e38",
    "bfloat16, -259, -260, -3.4e38"
  })
  void floatsAreRoundedButDoNotOverflow(String type, double given, float rounded, double large) {
    assertThat(echo(type + " n", "double", given)).isEqualTo(rounded);
    assertThat(echo(type + " n", "double", large)).asString().contains("outside the range");
    assertThat(echo(type + " n", "double", Double.NaN)).isEqualTo(Float.NaN);
    assertThat(echo(type + " n", "double", Double.NEGATIVE_INFINITY))
        .isEqualTo(Float.NEGATIVE_INFINITY);
  }

  private static Object echo(String type, String column, Object value) {
    return echo(type, DataType.fromDDL(column), value);
  }

  /** Returns the value as it comes back from the model, or the reason why it does not. */
  private static Object echo(String type, DataType column, Object value) {
    Row row =
        new Echo(type)
            .score(new StructType().add("x", column), KEEP, List.of(Echo.row(value)).iterator())
            .next();
    assertThat(row.isNullAt(1)).isNotEqualTo(row.isNullAt(2));
    return Echo.get(row, row.isNullAt(1) ? 2 : 1);
  }
}
