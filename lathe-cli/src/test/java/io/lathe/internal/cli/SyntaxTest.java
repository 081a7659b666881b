package io.lathe.internal.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import picocli.CommandLine.TypeConversionException;

class SyntaxTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "input=128x3x224x224 | input | [128,3,224,224]",
        "gpu_0/data:0=1,3 | gpu_0/data:0 | [1,3]",
        "a=b=2=[4, 5] | a=b=2 | [4,5]",
        "x=0X3 | x | [0,3]",
        "scalar= | scalar | []"
      })
  void readsShapes(String text, String name, String shape) {
    assertThat(Syntax.shape(text).name()).isEqualTo(name);
    assertThat(Syntax.shape(text).shape()).hasToString(shape);
  }

  @ParameterizedTest
  @ValueSource(strings = {"=1", "x", "x=1x", "x=-1x3", "x=Nx3", "x=1 2", "x=9999999999x9999999999"})
  void refusesOtherShapes(String text) {
    assertThatThrownBy(() -> Syntax.shape(text)).isInstanceOf(TypeConversionException.class);
  }

  @ParameterizedTest
  @CsvSource({"5m,PT5M", "1.5h,PT90M", "30,PT30S", "250ms,PT0.25S", "0s,PT0S"})
  void readsTimes(String text, Duration expected) {
    assertThat(Syntax.duration(text)).isEqualTo(expected);
  }
}
