package io.lathe.internal.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.cuda.PaddedCases.Mask;
import io.lathe.internal.cuda.PaddedCases.Network;
import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.lower.PackedAttention;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.pack.PackedModel;
import io.lathe.internal.rewrite.OpenModel;
import io.lathe.model.Model;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What the GPU would run for a padded batch, without a GPU. */
class PackedFormsTest {
  private static final Shape SHAPE = Shape.of(3, 11);

  static OpenForms lower(ModelCase test) {
    Frontend frontend = new Frontend(Style.FUSED, false);
    return OpenForms.of(
            frontend,
            frontend.prepare(Model.of(test.model())),
            List.of(Schedule.shapes(test.inputs())),
            reason -> {
              throw new AssertionError(test + ": " + reason);
            })
        .orElseThrow();
  }

  /** Returns a call's inputs with those that the packed model adds, if that takes the call. */
  static Optional<Map<String, Tensor>> indexed(PackedModel model, Map<String, Tensor> call) {
    return model
        .index(Objects.requireNonNull(call.get(model.mask().input())))
        .map(
            index -> {
              Map<String, Tensor> all = new HashMap<>(call);
              all.putAll(index);
              return all;
            });
  }

  @ParameterizedTest
  @EnumSource
  void eachNetworkIsPackedForTheMasksThatAllowIt(Network network) {
    ModelCase test = network.build();

    OpenForms.Form<PackedModel> packed = lower(test).packed().orElseThrow();

    assertThat(packed.schedule().steps())
        .filteredOn(step -> step.operation() instanceof PackedAttention)
        .hasSize(2);
    for (Mask mask : Mask.values()) {
      assertThat(indexed(packed.model(), PaddedCases.call(test, mask, SHAPE).inputs()).isPresent())
          .as("%s", mask)
          .isEqualTo(network.packs(mask));
    }
  }

  /** The sequences are long enough for attention to skip the blocks that the mask hides. */
  @Tag("gxx")
  @Test
  void aDecodersGeneralFormAgreesWithPaddingOnTheLeft(@TempDir Path folder) throws Exception {
    Emulator.assumeAvailable(folder);
    ModelCase test = Network.DECODER.build();
    ModelCase plain = PaddedCases.call(test, Mask.LEFT, Shape.of(2, 139));
    OpenForms.Form<OpenModel> form = lower(test).general();

    List<Map<String, Tensor>> results =
        OpenEmulator.run(
            form.model(), form.schedule(), plain.inputs(), List.of(plain.inputs()), folder);

    ModelCase.assertAgrees("", results.getFirst(), plain.expected(), Style.FUSED);
  }

  @Tag("gxx")
  @ParameterizedTest
  @EnumSource
  void thePackedKernelsAgreeWithTheOracle(Network network, @TempDir Path folder) throws Exception {
    Emulator.assumeAvailable(folder);
    ModelCase test = network.build();
    OpenForms.Form<PackedModel> form = lower(test).packed().orElseThrow();
    List<ModelCase> calls =
        Stream.of(Mask.values())
            .filter(network::packs)
            .map(mask -> PaddedCases.call(test, mask, SHAPE))
            .toList();
    List<Map<String, Tensor>> inputs =
        calls.stream().map(call -> indexed(form.model(), call.inputs()).orElseThrow()).toList();

    List<Map<String, Tensor>> results =
        OpenEmulator.run(form.model().model(), form.schedule(), inputs.getFirst(), inputs, folder);

    for (int i = 0; i < calls.size(); i++) {
      ModelCase.assertAgrees("call " + i, results.get(i), calls.get(i).expected(), Style.FUSED);
    }
  }
}
