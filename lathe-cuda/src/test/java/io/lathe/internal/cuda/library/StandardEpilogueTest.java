package io.lathe.internal.cuda.library;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.cuda.library.StandardEpilogue.Clip;
import io.lathe.internal.cuda.library.StandardEpilogue.Plain;
import io.lathe.internal.kernel.Net;
import io.lathe.internal.kernel.lower.Contraction;
import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.tensor.Shape;
import java.util.Optional;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;

class StandardEpilogueTest {
  private Net net = new Net(1);

  private Optional<StandardEpilogue> match(UnaryOperator<String> tail) {
    net = new Net(1);
    String result = tail.apply(net.conv(net.input(2, 8, 4, 4), 16, 3));
    Operation first = net.build("", result).lower(Style.FUSED).steps().getFirst().operation();
    return StandardEpilogue.match(((Contraction) first).epilogue());
  }

  @Test
  void recognisesBiasResidualAndActivation() {
    StandardEpilogue full =
        match(x -> net.op("Relu", net.op("Add", net.input(2, 16, 4, 4), x))).orElseThrow();

    assertThat(full.bias().orElseThrow().shape()).isEqualTo(Shape.of(16));
    assertThat(full.residual().orElseThrow().shape()).isEqualTo(Shape.of(2, 4, 4, 16));
    assertThat(full.activation()).isEqualTo(Plain.RELU);
    assertThat(match(x -> x).orElseThrow().activation()).isEqualTo(Plain.IDENTITY);
    assertThat(match(x -> net.silu(x)).orElseThrow().activation()).isEqualTo(Plain.SILU);
    assertThat(
            match(x -> net.op("Clip", x, net.scalar(0), net.scalar(6))).orElseThrow().activation())
        .isEqualTo(new Clip(0, 6));
  }

  @Test
  void declinesWhatOnlyLooksLikeIt() {
    assertThat(match(x -> net.op("Add", net.op("Relu", x), net.input(2, 16, 4, 4)))).isEmpty();
    assertThat(match(x -> net.op("Add", x, x))).isEmpty();
    assertThat(match(x -> net.op("Add", x, net.weight(1, 4)))).isEmpty();
    assertThat(match(x -> net.op("Mul", net.op("Sigmoid", x), net.input(2, 16, 4, 4)))).isEmpty();
    assertThat(match(x -> net.op("Mul", x, net.op("Sigmoid", net.input(2, 16, 4, 4))))).isEmpty();
    assertThat(match(x -> net.op("Clip", x, net.scalar(-1), net.scalar(1)))).isEmpty();
  }
}
