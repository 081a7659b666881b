package io.lathe.internal.bundle;

import java.util.Objects;

/** The version of Lathe that bundles and reports record. */
public final class Version {
  private Version() {}

  /** Returns the jar's version; classes run from a build folder have none. */
  public static String current() {
    return Objects.requireNonNullElse(
        Version.class.getPackage().getImplementationVersion(), "development");
  }
}
