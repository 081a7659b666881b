package io.lathe.internal.architecture;

import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaConstructor;
import com.tngtech.archunit.core.domain.JavaField;
import com.tngtech.archunit.core.domain.JavaMember;
import com.tngtech.archunit.core.domain.JavaMethod;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The public API is a promise, so every change to it has to show in a review. */
class PublicApiTest {
  private static final Path PINNED = Path.of("../docs/public-api.txt");
  private static final Pattern PACKAGE = Pattern.compile("\\b(?:[a-z0-9]+\\.)+(?=[A-Z])");

  @Test
  void theApiIsAsPinned() throws IOException {
    List<String> lines = new ArrayList<>();
    for (JavaClass type : Product.apiClasses()) {
      lines.add(declaration(type));
      Product.apiMembers(type).stream()
          .map(member -> "  " + PACKAGE.matcher(declaration(member)).replaceAll(""))
          .sorted()
          .forEach(lines::add);
    }
    if (Boolean.getBoolean("lathe.updateApi")) {
      Files.write(PINNED, lines);
    }
    assertThat(PINNED)
        .as("if this is meant: scripts/test -Dtest=PublicApiTest -Dlathe.updateApi")
        .hasContent(String.join("\n", lines));
  }

  private static String declaration(JavaClass api) {
    Class<?> type = api.reflect();
    List<String> supertypes =
        Stream.concat(
                Stream.ofNullable(type.getGenericSuperclass()),
                Stream.of(type.getGenericInterfaces()))
            .map(supertype -> PACKAGE.matcher(supertype.getTypeName()).replaceAll(""))
            .filter(name -> !name.matches("Object|Record|Enum<.*"))
            .toList();
    return type.toGenericString()
        + (supertypes.isEmpty() ? "" : " : " + String.join(", ", supertypes));
  }

  private static String declaration(JavaMember member) {
    return switch (member) {
      case JavaField field -> field.reflect().toGenericString();
      case JavaMethod method -> method.reflect().toGenericString();
      case JavaConstructor constructor -> constructor.reflect().toGenericString();
      default -> throw new AssertionError(member);
    };
  }
}
