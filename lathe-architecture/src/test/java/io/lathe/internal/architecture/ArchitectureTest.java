package io.lathe.internal.architecture;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.GeneralCodingRules.ACCESS_STANDARD_STREAMS;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static io.lathe.internal.architecture.Product.CLASSES;
import static io.lathe.internal.architecture.Product.MODULES;
import static io.lathe.internal.architecture.Product.moduleOf;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.Dependency;
import com.tngtech.archunit.core.domain.JavaClass;
import io.lathe.internal.util.Internal;
import java.lang.foreign.Linker;
import java.lang.foreign.SymbolLookup;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
  @Test
  void theRulesSeeEveryModuleThatHasSources() {
    List<String> expected =
        Pom.modules().stream()
            .filter(module -> module.isPublished() && module.hasSources())
            .map(Pom::shortName)
            .toList();
    assertThat(MODULES).as("Product.MODULES").hasSameElementsAs(expected);
    assertThat(CLASSES.stream().map(Product::moduleOf).distinct())
        .as("the dependencies of lathe-architecture")
        .hasSameElementsAs(expected);
  }

  @Test
  void aModuleUsesOnlyThoseBeforeIt() {
    assertThat(dependencies().filter(d -> rank(d.getTargetClass()) > rank(d.getOriginClass())))
        .isEmpty();
  }

  @Test
  void noModuleNeedsTheCudaBackEnd() {
    Stream<Dependency> onCuda =
        dependencies().filter(d -> moduleOf(d.getTargetClass()).equals("cuda"));
    assertThat(onCuda.filter(d -> !moduleOf(d.getOriginClass()).equals("cuda"))).isEmpty();
  }

  @Test
  void packagesHaveNoCycles() {
    slices().matching("io.(**)").should().beFreeOfCycles().check(CLASSES);
  }

  @Test
  void noPackageIsSplitBetweenModules() {
    var modulesByPackage =
        CLASSES.stream()
            .collect(groupingBy(JavaClass::getPackageName, mapping(Product::moduleOf, toSet())));
    assertThat(modulesByPackage).allSatisfy((name, modules) -> assertThat(modules).hasSize(1));
  }

  @Test
  void theApiExposesNoInternalType() {
    List<String> leaks = new ArrayList<>();
    for (JavaClass type : Product.apiClasses()) {
      Stream.of(type.getSuperclass().stream(), type.getInterfaces().stream())
          .flatMap(supertypes -> supertypes)
          .flatMap(supertype -> supertype.getAllInvolvedRawTypes().stream())
          .filter(Product::isInternal)
          .forEach(leak -> leaks.add(type.getName() + " inherits " + leak.getName()));
      for (var member : Product.apiMembers(type)) {
        member.getAllInvolvedRawTypes().stream()
            .filter(Product::isInternal)
            .forEach(leak -> leaks.add(member.getFullName() + " exposes " + leak.getName()));
      }
    }
    assertThat(leaks).as("hide these, or mark them @Internal").isEmpty();
  }

  /** A provider is a back end, and works on the graph as the other back ends do. */
  @Test
  void integrationsOtherThanProvidersUseOnlyThePublicApi() {
    List<String> integrations =
        Pom.modules().stream()
            .filter(module -> module.isIntegration() && !module.isProvider())
            .map(Pom::shortName)
            .toList();
    assertThat(integrations).contains("agent", "mcp").doesNotContain("openvino");
    List<String> uses = new ArrayList<>();
    for (JavaClass type : CLASSES) {
      String module = moduleOf(type);
      if (integrations.contains(module)) {
        type.getDirectDependenciesFromSelf().stream()
            .filter(use -> Product.isInternal(use.getTargetClass().getBaseComponentType()))
            .filter(use -> !moduleOf(use.getTargetClass().getBaseComponentType()).equals(module))
            .forEach(use -> uses.add(use.getDescription()));
        type.getAccessesFromSelf().stream()
            .filter(use -> use.getTarget().isAnnotatedWith(Internal.class))
            .forEach(use -> uses.add(use.getDescription()));
      }
    }
    assertThat(uses).isEmpty();
  }

  @Test
  void onlyBindingsCallNativeCode() {
    noClasses()
        .that()
        .resideOutsideOfPackages("io.lathe.internal.cuda.driver", "io.lathe.internal.cuda.library")
        .and()
        .haveNameNotMatching(
            "io.lathe.internal.(ort.Ort|ort.OrtApi|kernel.cpu.Library|cli.Terminal|cli.ReservedOutput)")
        .and()
        .haveNameNotMatching("io.lathe.internal.memory.NativeMemory.*")
        .and()
        .haveNameNotMatching("io.lathe.internal.openvino.(OpenVino|NewerCxxRuntime)")
        .should()
        .dependOnClassesThat()
        .belongToAnyOf(Linker.class, SymbolLookup.class)
        .check(CLASSES);
  }

  @Test
  void onlyProgramsPrintOrExit() {
    noClasses()
        .that()
        .resideOutsideOfPackage("io.lathe.internal.cli")
        .and()
        .haveNameNotMatching("io.lathe.internal.(worker.WorkerMain|cuda.driver.CudnnVersion)")
        .should(ACCESS_STANDARD_STREAMS)
        .orShould()
        .dependOnClassesThat()
        .belongToAnyOf(IO.class)
        .orShould()
        .callMethod(System.class, "exit", int.class)
        .check(CLASSES);
  }

  private static Stream<Dependency> dependencies() {
    return CLASSES.stream()
        .flatMap(type -> type.getDirectDependenciesFromSelf().stream())
        .filter(dependency -> CLASSES.contain(dependency.getTargetClass().getName()));
  }

  private static int rank(JavaClass type) {
    return MODULES.indexOf(moduleOf(type));
  }
}
