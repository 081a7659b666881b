package io.lathe.internal.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.cuda.OpenCases.OpenCase;
import io.lathe.internal.cuda.OpenForms.SizeClass;
import io.lathe.internal.cuda.exec.CudaFamilies;
import io.lathe.internal.kernel.Net;
import io.lathe.internal.kernel.device.Catalog;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class SizeLadderTest {
  private static final Catalog CATALOG =
      CudaFamilies.catalog(Style.FUSED, OwnKernels.H100, (_, compile) -> compile.get(), List.of());

  private final OpenCase product = product();
  private final OpenForms forms = product.lower(Style.FUSED).orElseThrow();

  private static OpenCase product() {
    Net n = new Net(1);
    return OpenCases.of(n.build("product", n.linear(n.linear(n.input(2, 8), 1536), 384)))
        .orElseThrow();
  }

  private List<SizeClass> among(long... rows) {
    String name = product.first().inputs().keySet().iterator().next();
    return new SizeLadder(forms)
        .among(
            LongStream.of(rows)
                .mapToObj(n -> Map.of(name, Tensor.zeros(DataType.FLOAT32, Shape.of(n, 8))))
                .toList());
  }

  private static List<Long> rows(List<SizeClass> classes) {
    return classes.stream().map(each -> each.shapes().values().iterator().next().dim(0)).toList();
  }

  @Test
  void oneSampleGivesClassesInStepsBelowAndAbove() {
    assertThat(rows(new SizeLadder(forms).extended(among(64))))
        .containsExactly(1L, 8L, 64L, 512L, 4096L, 32768L);
  }

  @Test
  void theLargestCallIsAClassThoughAnEarlierOneIsNearIt() {
    assertThat(rows(among(50_000, 60_000))).endsWith(60_000L).doesNotContain(50_000L);
  }

  /** 132 tiles of 64 × 192 are one wave, and cover 4,224 rows. */
  @Test
  void aFineClassLiesJustBelowTheRowsThatFillAWave() {
    List<Long> rows = rows(new FineClasses(forms, CATALOG).refine(among(100, 3000, 45_000)));

    assertThat(rows).isSorted().doesNotHaveDuplicates().endsWith(45_000L).hasSizeBetween(20, 28);
    assertThat(rows).anySatisfy(each -> assertThat(each).isBetween(4050L, 4224L));
  }
}
