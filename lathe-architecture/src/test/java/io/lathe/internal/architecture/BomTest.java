package io.lathe.internal.architecture;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class BomTest {
  @Test
  void theBomListsEveryPublishedModuleAndNoOther() {
    Pom bom = Pom.ROOT.module("lathe-bom");
    List<String> published =
        Pom.modules().stream()
            .filter(module -> module.isPublished() && !module.equals(bom))
            .map(Pom::artifact)
            .toList();
    assertThat(published).contains("lathe-core").doesNotContain("lathe-testing");
    assertThat(bom.values("dependencyManagement", "dependencies", "dependency", "artifactId"))
        .as("lathe-bom/pom.xml")
        .containsExactlyInAnyOrderElementsOf(published);
  }
}
