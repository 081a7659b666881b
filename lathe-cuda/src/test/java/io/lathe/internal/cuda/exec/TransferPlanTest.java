package io.lathe.internal.cuda.exec;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.cuda.SectionCases;
import io.lathe.internal.kernel.device.MemoryPlan;
import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.lower.Cut;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Sections;
import io.lathe.internal.kernel.lower.Step;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.lower.View;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Follows each byte of a call in sections, from its tensor through the arena and back. */
class TransferPlanTest {
  private static final long WORK_BYTES = 1024;

  /** Which byte of which of the whole batch's buffers lies at a place. */
  private record Content(Buffer whole, long at) {}

  private final Schedule whole = SectionCases.network().lower(Style.FUSED);

  @Test
  void everyStageFindsItsBytesAndEveryOutputComesBack() {
    List<Sections> all =
        SectionCases.cuts(2, whole.steps().size()).stream()
            .flatMap(cut -> Sections.of(whole, cut).stream())
            .toList();

    assertThat(all).hasSizeGreaterThan(whole.steps().size()).allSatisfy(this::follow);
  }

  @Test
  void transfersBelongToTheSlicesThatHideThem() {
    TransferPlan head = TransferPlan.of(Sections.of(whole, new Cut(2, 1, 0)).orElseThrow(), 0);

    assertThat(head.uploads())
        .filteredOn(move -> move.tensor().equals("in1"))
        .map(TransferPlan.Move::stage)
        .containsExactly(0, 1);
    assertThat(head.downloads()).map(TransferPlan.Move::stage).containsExactly(2, 2);
  }

  private void follow(Sections sections) {
    TransferPlan transfers = TransferPlan.of(sections, WORK_BYTES);
    Content[] arena = new Content[(int) transfers.arenaBytes()];
    Map<Content, Integer> returned = new HashMap<>();
    for (int stage = 0; stage < transfers.stages().size(); stage++) {
      for (TransferPlan.Move move : at(stage, transfers.uploads())) {
        Buffer input = whole.inputs().get(move.tensor()).buffer();
        write(arena, move.inArena(), move.bytes(), new Content(input, move.inTensor()));
      }
      run(sections, transfers.stages().get(stage), arena);
      for (TransferPlan.Move move : at(stage, transfers.downloads())) {
        Buffer output = whole.outputs().get(move.tensor()).buffer();
        expect(arena, move.inArena(), move.bytes(), new Content(output, move.inTensor()));
        for (long i = 0; i < move.bytes(); i++) {
          returned.merge(new Content(output, move.inTensor() + i), 1, Integer::sum);
        }
      }
    }
    assertThat(returned.values())
        .containsOnly(1)
        .hasSize((int) whole.outputs().values().stream().mapToLong(y -> y.buffer().bytes()).sum());
  }

  @Test
  void noTwoTransfersSharePinnedMemory() {
    TransferPlan transfers = TransferPlan.of(Sections.of(whole, Cut.all(4)).orElseThrow(), 0);
    long end = 0;
    for (TransferPlan.Move move :
        Stream.concat(transfers.uploads().stream(), transfers.downloads().stream())
            .sorted(Comparator.comparingLong(TransferPlan.Move::inPinned))
            .toList()) {
      assertThat(move.inPinned()).isGreaterThanOrEqualTo(end);
      end = move.inPinned() + move.bytes();
    }
    assertThat(end).isBetween(1L, transfers.pinnedBytes());
  }

  private static List<TransferPlan.Move> at(int stage, List<TransferPlan.Move> moves) {
    return moves.stream().filter(move -> move.stage() == stage).toList();
  }

  private static void run(Sections sections, TransferPlan.Stage stage, Content[] arena) {
    Sections.Section section = sections.all().get(stage.section());
    for (Step step : section.schedule().steps()) {
      for (Sections.Shared shared : sections.shared()) {
        Buffer buffer = shared.in(section);
        long place = stage.places().get(buffer);
        assertThat(place).isGreaterThanOrEqualTo(WORK_BYTES).isEqualTo(MemoryPlan.aligned(place));
        Content first = new Content(shared.whole(), stage.slice() * buffer.bytes());
        if (step.operation().inputs().stream().map(View::buffer).anyMatch(buffer::equals)) {
          expect(arena, place, buffer.bytes(), first);
        }
        if (step.operation().output().buffer().equals(buffer)) {
          write(arena, place, buffer.bytes(), first);
        }
      }
    }
  }

  /** No two bytes may ever share a place. */
  private static void write(Content[] memory, long place, long bytes, Content first) {
    for (int i = 0; i < bytes; i++) {
      if (memory[(int) place + i] == null) {
        memory[(int) place + i] = new Content(first.whole, first.at + i);
      }
    }
    expect(memory, place, bytes, first);
  }

  private static void expect(Content[] memory, long place, long bytes, Content first) {
    for (int i = 0; i < bytes; i++) {
      Content wanted = new Content(first.whole, first.at + i);
      if (!wanted.equals(memory[(int) place + i])) {
        throw new AssertionError(memory[(int) place + i] + " lies in the place of " + wanted);
      }
    }
  }
}
