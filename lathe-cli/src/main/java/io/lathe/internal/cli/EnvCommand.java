package io.lathe.internal.cli;

import io.lathe.env.Machine;
import picocli.CommandLine.Command;

@Command(
    name = "env",
    customSynopsis = "lathe env [OPTIONS]",
    description = "Describe this machine and its providers, for a bug report.")
final class EnvCommand extends Subcommand {
  @Override
  public void run() {
    main.terminal.step("Trying the libraries and providers", 0, 1);
    Machine machine = Machine.describe();
    main.terminal.result(main.json ? machine.json() : machine.toString());
  }
}
