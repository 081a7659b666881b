package io.lathe.bundle;

import static io.lathe.bundle.NumberProvider.save;
import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.bundle.BundleSnapshot;
import io.lathe.internal.bundle.Manifest;
import io.lathe.plan.Plan;
import io.lathe.plan.Progress;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.LongStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A bundle is read while saves replace it. */
class ReplacementTest {
  @TempDir Path temp;
  private Path bundle;

  /** Saves in a process of its own. */
  static final class Saver {
    private Saver() {}

    public static void main(String[] args) {
      save(Path.of(args[0]), 2);
    }
  }

  @BeforeEach
  void saveOne() {
    bundle = temp.resolve("bundle");
    save(bundle, 1);
  }

  @Test
  void readersGetAWholePlanWhileTwoSaversRace() {
    List<String> notices = new CopyOnWriteArrayList<>();
    Progress listener =
        new Progress() {
          @Override
          public void notice(String message) {
            notices.add(message);
          }
        };
    CompletableFuture<?> saves = CompletableFuture.allOf(saving(2, 40), saving(40, 80));
    do {
      try (Plan plan = Bundle.open(bundle, listener)) {
        assertThat(answer(plan)).isBetween(1L, 79L);
      }
      assertThat(Bundle.describe(bundle).provider()).isEqualTo("number");
    } while (!saves.isDone());
    saves.join();

    assertThat(notices).isEmpty();
    assertThat(plans()).containsExactly(current());
    try (Plan plan = Bundle.open(bundle)) {
      assertThat(bundle.resolve("report.json")).hasContent(Long.toString(answer(plan)));
    }
  }

  @Test
  void anOpenPlanKeepsItsFilesThroughAnotherProcessesSave() throws Exception {
    Path file = current().resolve(NumberProvider.FILE);
    try (Plan first = Bundle.open(bundle)) {
      Bundle.open(bundle).close();
      Process saver =
          new ProcessBuilder(
                  Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                  "-XX:TieredStopAtLevel=1",
                  "-cp",
                  System.getProperty("java.class.path"),
                  Saver.class.getName(),
                  bundle.toString())
              .redirectErrorStream(true)
              .start();
      assertThat(saver.getInputStream()).isEmpty();
      assertThat(saver.waitFor()).isZero();
      save(bundle, 3);
      assertThat(file).hasContent("1");
      assertThat(answer(first)).isEqualTo(1);
    }
    assertThat(plans()).containsExactly(current());
  }

  @Test
  void aPlanThatCannotBeLockedIsReadAgainIfItWasReplaced() throws IOException {
    List<Boolean> discarded = new ArrayList<>();
    Files.delete(current().resolve("use.lock"));
    boolean whole =
        BundleSnapshot.read(
            bundle,
            snapshot -> {
              if (discarded.isEmpty()) {
                save(bundle, 2);
              }
              return Files.exists(snapshot.plan().resolve(NumberProvider.FILE));
            },
            discarded::add);
    assertThat(whole).isTrue();
    assertThat(discarded).containsExactly(false);

    Path old = current();
    Files.delete(old.resolve("use.lock"));
    String number =
        BundleSnapshot.read(
            bundle,
            snapshot -> {
              if (current().equals(old)) {
                save(bundle, 3);
              }
              return Files.readString(snapshot.plan().resolve(NumberProvider.FILE));
            });
    assertThat(number).isEqualTo("3");
  }

  @Test
  void orphansGoButNotThePlanOfASaveInProgressOrTheUsersFiles() throws IOException {
    Path orphan = Files.createDirectories(bundle.resolve("plan/0000dead/kernels"));
    Files.writeString(orphan.resolve("a.bin"), "code");
    Path arriving = Files.createDirectory(bundle.resolve("plan/0000cafe"));
    Path staging = Files.createDirectory(bundle.resolve(".lathe-staging-0000cafe"));
    Files.writeString(staging.resolve("manifest.json"), "{}");
    Path folder = Files.createDirectory(bundle.resolve("plan/notes"));
    Path inPlan = Files.writeString(current().resolve("mine.txt"), "mine");

    save(bundle, 2);
    save(bundle, 3);

    assertThat(plans()).containsExactlyInAnyOrder(current(), arriving, folder, inPlan.getParent());
    assertThat(inPlan).hasContent("mine");
  }

  private CompletableFuture<?> saving(long from, long to) {
    return CompletableFuture.runAsync(
        () -> LongStream.range(from, to).forEach(number -> save(bundle, number)),
        Thread.ofPlatform()::start);
  }

  private Path current() {
    return bundle.resolve(Manifest.read(bundle).plan());
  }

  private List<Path> plans() {
    return List.of(bundle.resolve("plan").toFile().list()).stream()
        .map(bundle.resolve("plan")::resolve)
        .toList();
  }

  private static long answer(Plan plan) {
    return plan.run(Map.of()).get("n").getLong(0);
  }
}
