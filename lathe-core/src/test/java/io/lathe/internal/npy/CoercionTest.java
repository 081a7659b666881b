package io.lathe.internal.npy;

import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.model.Port;
import io.lathe.model.Signature;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class CoercionTest {
  private final List<String> notices = new ArrayList<>();

  private Tensor coerce(Tensor given, DataType wanted) {
    Port port = new Port("x", TensorType.of(wanted, given.shape()), false);
    Signature signature = new Signature(List.of(port), List.of());
    return Coercion.toSignature(signature, Map.of("x", given), notices::add).get("x");
  }

  private static Tensor float64(double value) {
    Tensor tensor = Tensor.zeros(DataType.FLOAT64, Shape.of());
    tensor.data().set(JAVA_DOUBLE, 0, value);
    return tensor;
  }

  @Test
  void convertsWithANotice() {
    assertThat(coerce(float64(0.1), DataType.FLOAT32).toFloats()).containsExactly(0.1f);
    assertThat(notices).singleElement().asString().contains("'x'", "float64 to float32");
    Tensor narrow = coerce(Tensor.ofLongs(Shape.of(), -5), DataType.INT32);
    assertThat(narrow.dataType()).isEqualTo(DataType.INT32);
    assertThat(coerce(narrow, DataType.INT64).toLongs()).containsExactly(-5);
  }

  @Test
  void leavesOtherTypesAlone() {
    Tensor given = float64(1);
    assertThat(coerce(given, DataType.INT64)).isSameAs(given);
    assertThat(coerce(given, DataType.FLOAT64)).isSameAs(given);
    assertThat(notices).isEmpty();
  }

  @Test
  void refusesValuesThatDoNotFit() {
    assertThatThrownBy(() -> coerce(float64(1e300), DataType.FLOAT32))
        .hasMessageContaining("1.0E300");
    assertThatThrownBy(() -> coerce(Tensor.ofLongs(Shape.of(), 1L << 31), DataType.INT32))
        .hasMessageContaining("2147483648");
  }
}
