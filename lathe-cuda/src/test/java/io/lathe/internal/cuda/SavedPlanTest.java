package io.lathe.internal.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.error.BadInputException;
import io.lathe.internal.cuda.kernel.Sources;
import io.lathe.internal.kernel.Cases;
import io.lathe.internal.kernel.device.SavedPlan;
import io.lathe.internal.kernel.lower.Cut;
import io.lathe.internal.kernel.lower.Fp8Scope;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.template.Template;
import io.lathe.model.Model;
import io.lathe.tensor.Shape;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SavedPlanTest {
  private final SavedPlan<CudaIndex> saved =
      new SavedPlan<>(
          CudaIndex.FORMAT,
          Model.of(Cases.named("classifier").model()),
          CudaIndex.of(
              "a GPU (sm_90, driver for CUDA 13.0)",
              List.of(Map.of("odd \"Name\"/0", Shape.of(3, 8), "scalar", Shape.of())),
              Map.of("0f", "depthwise tile=2x2 vector=8"),
              List.of(
                  new Slicing(Map.of("x", Shape.of(8, 3)), Cut.all(4), Map.of("1e", "pool")),
                  new Slicing(
                      Map.of("x", Shape.of(16, 3)), new Cut(8, 5, 0), Map.of("2e", "pool"))),
              Fp8Scope.LARGE.only(Set.of("w1", "w0"))),
          List.of(),
          Map.of("a1", new byte[] {1, 2, 3}));

  @TempDir Path folder;

  @Test
  void readsBackWhatItWrote() throws IOException {
    saved.write(folder);

    SavedPlan<CudaIndex> read = CudaIndex.FORMAT.read(folder, false);

    assertThat(read).usingRecursiveComparison().ignoringFields("model", "index").isEqualTo(saved);
    assertThat(read.index()).isEqualTo(saved.index());
    assertThat(read.index().inputShapes())
        .containsExactly(Map.of("odd \"Name\"/0", Shape.of(3, 8), "scalar", Shape.of()));
    assertThat(read.index().slicedCalls())
        .extracting(Slicing::cut)
        .containsExactly(Cut.all(4), new Cut(8, 5, 0));
    assertThat(read.index().frontend(Style.FP8).fp8())
        .isEqualTo(Fp8Scope.LARGE.only(Set.of("w1", "w0")));
    assertThat(read.model().signature()).isEqualTo(saved.model().signature());
  }

  @Test
  void aDriverGetsNoCodeFromANewerCudaThanItsOwn() {
    assertThat(saved.index().suits(12090)).isFalse();
    assertThat(saved.index().suits(13000)).isTrue();
    assertThat(saved.index().suits(14010)).isTrue();
  }

  @Test
  void anIndexThatSaysNothingHasNoSlicesAndNarrowsEveryLargeProduct() throws IOException {
    saved.write(folder);
    Files.writeString(
        folder.resolve("plan.json"),
        """
        {"format": 1, "machine": "a GPU", "shapes": [{"x": [8, 3]}], "choices": {"0f": "pool"}}
        """);

    assertThat(CudaIndex.FORMAT.read(folder, false).index().slicedCalls()).isEmpty();
    assertThat(CudaIndex.FORMAT.read(folder, false).index().frontend(Style.FP8).fp8())
        .isEqualTo(Fp8Scope.LARGE);
  }

  @Test
  void slicesWithoutACutTakeEveryStep() throws IOException {
    saved.write(folder);
    Files.writeString(
        folder.resolve("plan.json"),
        """
        {"format": 1, "machine": "a GPU", "shapes": [{"x": [8, 3]}], "choices": {},
         "slicings": [{"shapes": {"x": [8, 3]}, "count": 4, "choices": {"1e": "pool"}}]}
        """);

    assertThat(CudaIndex.FORMAT.read(folder, false).index().slicedCalls())
        .containsExactly(saved.index().slicedCalls().getFirst());
  }

  @Test
  void aUsersKernelIsReadOnlyOnTrust() throws IOException {
    Template mine = Template.parse("my pool.cu", Sources.file("pool.cu"), false);
    new SavedPlan<>(saved.format(), saved.model(), saved.index(), List.of(mine), Map.of())
        .write(folder);

    assertThat(CudaIndex.FORMAT.read(folder, true).templates()).containsExactly(mine);
    assertThatThrownBy(() -> CudaIndex.FORMAT.read(folder, false))
        .isInstanceOf(BadInputException.class)
        .hasMessageContainingAll("my pool.cu", "--trust-kernels");
  }

  @Test
  void aNewerFormatIsRefused() throws IOException {
    saved.write(folder);
    Path index = folder.resolve("plan.json");
    Files.writeString(index, Files.readString(index).replace("\"format\" : 1", "\"format\" : 99"));

    assertThatThrownBy(() -> CudaIndex.FORMAT.read(folder, false))
        .isInstanceOf(BadInputException.class)
        .hasMessageContainingAll("format 99", "newer Lathe");
  }
}
