package io.lathe.internal.cli;

import io.lathe.env.Machine;
import picocli.CommandLine.Command;

@Command(
    name = "env",
    customSynopsis = "lathe env [OPTIONS]",
    description = "Describe this machine and its providers, for a bug report.",
    footer =
        """

        The status is 0 whatever is missing. A library that does not suit the driver,
        the GPU or another library is marked unfit or unavailable, with the remedy.

        The host's name, addresses, serial numbers, system properties and unrelated
        variables are never printed. In paths, the home folder becomes ~ and the user's
        name USER. Other folder names stay, as they say where a library was found.""")
final class EnvCommand extends Subcommand {
  @Override
  public void run() {
    main.terminal.step("Trying the libraries and providers", 0, 1);
    Machine machine = Machine.describe();
    main.terminal.result(main.json ? machine.json() : machine.toString());
  }
}
