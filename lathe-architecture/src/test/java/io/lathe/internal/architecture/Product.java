package io.lathe.internal.architecture;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaMember;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.domain.properties.HasModifiers;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import io.lathe.internal.util.Internal;
import java.util.Comparator;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The classes of all modules, without their tests. */
final class Product {
  /** A module may use only those before it. */
  static final List<String> MODULES =
      List.of(
          "core",
          "graph",
          "ort",
          "kernel",
          "cuda",
          "openvino",
          "micrometer",
          "engine",
          "tools",
          "optimizer",
          "agent",
          "mcp",
          "langchain4j",
          "spark",
          "cli");

  // The last such folder in the path, since the checkout may have any name.
  private static final Pattern MODULE =
      Pattern.compile(".*/(?:lathe-|integrations/)([a-z0-9]+)/.*");
  private static final Pattern TESTS =
      Pattern.compile(".*(/test-classes/|-tests\\.jar|/io/lathe/internal/testing/).*");

  static final JavaClasses CLASSES =
      new ClassFileImporter()
          .withImportOption(location -> !location.matches(TESTS))
          .importPackages("io.lathe");

  private Product() {}

  static String moduleOf(JavaClass type) {
    String source = type.getSource().orElseThrow().getUri().toString();
    Matcher matcher = MODULE.matcher(source);
    if (!matcher.matches()) {
      throw new AssertionError(source + " is in no module");
    }
    return matcher.group(1);
  }

  static boolean isInternal(JavaClass type) {
    return type.getName().startsWith("io.lathe.internal.");
  }

  static List<JavaClass> apiClasses() {
    return CLASSES.stream()
        .filter(Product::isApi)
        .sorted(Comparator.comparing(JavaClass::getName))
        .toList();
  }

  static List<JavaMember> apiMembers(JavaClass type) {
    return type.getMembers().stream()
        .filter(member -> isVisible(member) && !member.isAnnotatedWith(Internal.class))
        .toList();
  }

  private static boolean isApi(JavaClass type) {
    return !isInternal(type)
        && isVisible(type)
        && type.getEnclosingClass().map(Product::isApi).orElse(true);
  }

  private static boolean isVisible(HasModifiers element) {
    var modifiers = element.getModifiers();
    return !modifiers.contains(JavaModifier.SYNTHETIC)
        && (modifiers.contains(JavaModifier.PUBLIC) || modifiers.contains(JavaModifier.PROTECTED));
  }
}
