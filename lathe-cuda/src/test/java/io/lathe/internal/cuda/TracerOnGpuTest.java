package io.lathe.internal.cuda;

import static org.junit.jupiter.api.Assumptions.abort;

import io.lathe.error.UnavailableException;
import io.lathe.internal.cuda.driver.Cupti;
import io.lathe.internal.cuda.profile.CudaTracer;
import io.lathe.internal.kernel.Hybrids;
import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.trace.Recording;
import io.lathe.internal.trace.Timeline;
import io.lathe.internal.trace.Tracer;
import io.lathe.plan.Candidate;
import io.lathe.plan.Progress;
import io.lathe.plan.Provider;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TracerOnGpuTest extends OnGpu {
  @TempDir Path folder;

  @Test
  void cuptiSeesEveryStep() throws IOException {
    try {
      Cupti.get();
    } catch (UnavailableException e) {
      abort(e.getMessage());
    }
    check(new CudaTracer(), "by CUPTI");
  }

  @Test
  void eventsSeeEveryStep() throws IOException {
    check(
        new CudaTracer(
            () -> {
              throw new UnavailableException("It is switched off.");
            }),
        "between CUDA events");
  }

  private void check(CudaTracer tracer, String method) throws IOException {
    Hybrids h = new Hybrids(3);
    ModelCase inParts = h.build("parts", h.dense(h.filter(h.dense(h.x))));
    SoftAssertions all = new SoftAssertions();
    for (ModelCase test : List.of(MergedCases.all(1).getFirst(), inParts)) {
      for (Provider provider : List.of(new CudaProvider.Plain(), new CudaProvider.Tuned())) {
        Candidate candidate = provider.build(Request.untuned(test, Progress.NONE));
        candidate.plan().close();
        Path saved = Files.createTempDirectory(folder, "plan");
        candidate.save(saved);
        Recording recording =
            tracer.record(
                provider,
                saved,
                false,
                new Tracer.Request(test.inputs(), Duration.ZERO, Progress.NONE));
        Timeline timeline = recording.timeline();
        String what = provider.name() + " " + test.name() + " " + recording.notes();
        all.assertThat(timeline.method()).as(what).contains(method);
        all.assertThat(
                timeline.calls().getLast().spans().stream()
                    .map(Timeline.Span::step)
                    .distinct()
                    .count())
            .as(what)
            .isEqualTo(timeline.steps().size());
        all.assertThat(
                timeline.calls().getLast().spans().stream()
                    .mapToDouble(Timeline.Span::micros)
                    .sum())
            .as(what)
            .isPositive();
        boolean fallsBack =
            timeline.steps().stream().anyMatch(step -> step.kind() == Timeline.Kind.FALLBACK);
        all.assertThat(fallsBack)
            .as(what)
            .isEqualTo(test.name().equals("parts"))
            .isEqualTo(recording.resident() == null);
      }
    }
    all.assertAll();
  }
}
