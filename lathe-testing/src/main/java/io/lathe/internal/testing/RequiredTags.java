package io.lathe.internal.testing;

import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Pattern;
import org.junit.jupiter.api.extension.DynamicTestInvocationContext;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.InvocationInterceptor;
import org.junit.jupiter.api.extension.LifecycleMethodExecutionExceptionHandler;
import org.junit.jupiter.api.extension.TestExecutionExceptionHandler;
import org.opentest4j.TestAbortedException;

/**
 * Turns a skipped test into a failed one where the machine is meant to have what it needs.
 *
 * <p>A test names its needs by tags, and skips by an assumption where one is missing. If {@code
 * LATHE_REQUIRE} lists all of its needs, that skip would hide a broken installation. JUnit applies
 * this extension to every test by itself.
 */
public final class RequiredTags
    implements TestExecutionExceptionHandler,
        LifecycleMethodExecutionExceptionHandler,
        InvocationInterceptor {
  private static final Set<String> NEEDS =
      Set.of(
          "chromium",
          "latex",
          "fonts",
          "gpu",
          "nvrtc",
          "gxx",
          "python",
          "hub",
          "conformance",
          "large",
          "spark",
          "openvino",
          "ortgpu");
  private static final Pattern SEPARATOR = Pattern.compile("[,\\s]+");

  @Override
  public void handleTestExecutionException(ExtensionContext context, Throwable thrown)
      throws Throwable {
    throw escalate(context, thrown);
  }

  @Override
  public void handleBeforeAllMethodExecutionException(ExtensionContext context, Throwable thrown)
      throws Throwable {
    throw escalate(context, thrown);
  }

  @Override
  public void handleBeforeEachMethodExecutionException(ExtensionContext context, Throwable thrown)
      throws Throwable {
    throw escalate(context, thrown);
  }

  @Override
  public void interceptDynamicTest(
      Invocation<Void> invocation, DynamicTestInvocationContext test, ExtensionContext context)
      throws Throwable {
    try {
      invocation.proceed();
    } catch (TestAbortedException skip) {
      throw escalate(context.getParent().orElse(context), skip);
    }
  }

  private static Throwable escalate(ExtensionContext context, Throwable thrown) {
    String setting =
        context
            .getConfigurationParameter("lathe.require")
            .orElse(Objects.requireNonNullElse(System.getenv("LATHE_REQUIRE"), ""));
    List<String> needs = context.getTags().stream().filter(NEEDS::contains).toList();
    boolean required =
        !needs.isEmpty() && Arrays.asList(SEPARATOR.split(setting, -1)).containsAll(needs);
    return required && thrown instanceof TestAbortedException
        ? new AssertionError("LATHE_REQUIRE=" + setting + " forbids this skip: " + thrown, thrown)
        : thrown;
  }
}
