package io.lathe.internal.cli;

import java.io.Console;

/**
 * Shows frames of text: each in place of the last on a terminal, and one after another in a log.
 */
final class Screen {
  private final Terminal terminal;
  private final boolean live;
  private boolean started;

  Screen(Terminal terminal, boolean live) {
    this.terminal = terminal;
    this.live = live;
  }

  @SuppressWarnings("SystemConsoleNull")
  static boolean isLive(Main main) {
    Console console = System.console();
    return console != null
        && console.isTerminal()
        && !main.environment.getOrDefault("TERM", "dumb").equals("dumb");
  }

  void show(String frame) {
    // From the top of the screen, as moving up by lines goes wrong once one has wrapped.
    terminal.result(
        live
            ? (started ? "" : "\033[2J") + "\033[H" + frame.replace("\n", "\033[K\n") + "\033[J"
            : (started ? "\n" : "") + frame);
    started = true;
  }
}
