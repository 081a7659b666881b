package io.lathe.internal.testing;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * Makes quick decisions the optimizer's default, for a class that asserts nothing of which valid
 * plan is faster. Plans are built, verified and saved as ever.
 */
@Target(ElementType.TYPE)
@Retention(RetentionPolicy.RUNTIME)
@ExtendWith(QuickDecisions.Switch.class)
public @interface QuickDecisions {
  /** The system property, which a test must pass on to a JVM that it starts. */
  String PROPERTY = "lathe.quick";

  /** A JVM runs one class at a time, so the property reaches no other. */
  final class Switch implements BeforeAllCallback, AfterAllCallback {
    @Override
    public void beforeAll(ExtensionContext context) {
      System.setProperty(PROPERTY, "true");
    }

    @Override
    public void afterAll(ExtensionContext context) {
      System.clearProperty(PROPERTY);
    }
  }
}
