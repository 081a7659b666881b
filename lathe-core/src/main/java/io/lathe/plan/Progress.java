package io.lathe.plan;

/** Hears how long work is going. Methods may be called from any thread. */
public interface Progress {
  /** Ignores everything. */
  Progress NONE = new Progress() {};

  /** Gives each notice to the {@link System.Logger} named {@code io.lathe}, as a warning. */
  Progress LOGGED =
      new Progress() {
        @Override
        public void notice(String message) {
          System.getLogger("io.lathe").log(System.Logger.Level.WARNING, message);
        }
      };

  /** A piece of work has finished {@code done} of its {@code total} steps. */
  default void step(String work, int done, int total) {}

  /** Something that the user should know, such as an assumption or a fallback. */
  default void notice(String message) {}
}
