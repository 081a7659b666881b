package io.lathe.internal.cli;

import io.lathe.error.BadInputException;
import io.lathe.error.LatheException;
import io.lathe.error.NoPlanException;
import io.lathe.error.UnavailableException;
import io.lathe.error.UnsupportedModelException;
import io.lathe.internal.bundle.Version;
import io.lathe.internal.util.Json;
import io.lathe.internal.util.TimeLimit;
import java.io.PrintWriter;
import java.nio.charset.Charset;
import java.time.Duration;
import java.util.Arrays;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.logging.ConsoleHandler;
import java.util.logging.Level;
import java.util.logging.Logger;
import java.util.stream.Stream;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ScopeType;

/** The {@code lathe} command. */
@Command(
    name = "lathe",
    description = "Finds the fastest plan for an ONNX model, checks its outputs, and saves it.",
    scope = ScopeType.INHERIT,
    mixinStandardHelpOptions = true,
    versionProvider = Main.VersionLine.class,
    sortOptions = false,
    abbreviateSynopsis = true,
    subcommands = {
      DemoCommand.class,
      OptimizeCommand.class,
      RunCommand.class,
      VerifyCommand.class,
      BenchCommand.class,
      ProfileCommand.class,
      OpsCommand.class,
      TuneCommand.class,
      RewriteCommand.class,
      NumericsCommand.class,
      QuantizeCommand.class,
      ExportCommand.class,
      InspectCommand.class,
      ReportCommand.class,
      McpCommand.class,
      EnvCommand.class,
      HubCommand.class,
      CacheCommand.class,
      CompletionCommand.class
    })
public final class Main {
  private static final int INTERNAL_ERROR = 1;
  private static final int BAD_INPUT = 2;
  private static final int NO_PLAN = 3;
  private static final String FIRST_STEPS =
      """

      To begin:
        lathe demo
        lathe optimize model.onnx --out bundle
        lathe run bundle --input x.npz --output y.npz
      'lathe COMMAND --help' lists a command's options.

      Results go to standard output, and progress and warnings to standard error.
      The exit status is:
        0   done
        1   an internal error
        2   bad input or usage
        3   no plan meets the checks and limits, a bundle or a model fails its check,
            a report shows a regression, or a provider or the Hub is unavailable""";

  /** Held here, since the logging system forgets the level of a logger that nobody holds. */
  private static final Logger LOG = Logger.getLogger("io.lathe");

  @Option(
      names = "--json",
      scope = ScopeType.INHERIT,
      description = "Print the result as JSON instead of a table.")
  boolean json;

  @Option(
      names = "--verbose",
      scope = ScopeType.INHERIT,
      description = "Print stack traces, and the output and crash reports of workers.")
  boolean verbose;

  final Terminal terminal;

  /** The variables that say where the user's own files are. */
  final Map<String, String> environment;

  Main(Terminal terminal, Map<String, String> environment) {
    this.environment = environment;
    this.terminal = terminal;
  }

  public static void main(String[] args) {
    Charset charset = System.out.charset();
    Terminal terminal =
        new Terminal(
            new PrintWriter(System.out, true, charset),
            new PrintWriter(System.err, true, charset),
            Terminal.isStandardErrorLive());
    System.exit(new Main(terminal, System.getenv()).execute(args));
  }

  /** Runs a command line, and returns its exit status. */
  int execute(String... args) {
    return commandLine().execute(withHelpAsOption(args));
  }

  /** Prints a command's result, as JSON if that was asked for. */
  void print(Object result, String text) {
    terminal.result(json ? Json.write(result) : text);
  }

  CommandLine commandLine() {
    CommandLine lathe = new CommandLine(this);
    // Set here, since the subcommands would inherit it from the annotation.
    lathe.getCommandSpec().usageMessage().footer(FIRST_STEPS);
    return ModelNames.describe(lathe)
        .setOut(terminal.out())
        .setErr(terminal.err())
        // A path may begin with @.
        .setExpandAtFiles(false)
        .setCaseInsensitiveEnumValuesAllowed(true)
        .registerConverter(Duration.class, Syntax::duration)
        .registerConverter(Syntax.NamedShape.class, Syntax::shape)
        .setParameterExceptionHandler((e, _) -> misused(e))
        .setExecutionExceptionHandler((e, _, _) -> failed(e))
        .setExecutionStrategy(this::run);
  }

  private int run(CommandLine.ParseResult parsed) {
    if (verbose && LOG.getHandlers().length == 0) {
      ConsoleHandler handler = new ConsoleHandler();
      handler.setLevel(Level.FINE);
      LOG.addHandler(handler);
      LOG.setUseParentHandlers(false);
      LOG.setLevel(Level.FINE);
    }
    try {
      ModelNames.resolve(parsed, this);
      Supplier<Integer> command = () -> new CommandLine.RunLast().execute(parsed);
      return timeLimit(parsed).map(limit -> TimeLimit.of(limit, command)).orElseGet(command);
    } catch (LatheException | LinkageError | AssertionError | VirtualMachineError e) {
      return failed(e);
    }
  }

  private static Optional<Duration> timeLimit(CommandLine.ParseResult parsed) {
    return parsed.asCommandLineList().getLast().getMixins().values().stream()
        .filter(TimeoutOption.class::isInstance)
        .map(option -> ((TimeoutOption) option).limit())
        .findFirst();
  }

  /** Reads {@code lathe help COMMAND} as {@code lathe COMMAND --help}. */
  private static String[] withHelpAsOption(String... args) {
    return args.length > 0 && args[0].equals("help")
        ? Stream.concat(Arrays.stream(args).skip(1), Stream.of("--help")).toArray(String[]::new)
        : args;
  }

  private int misused(ParameterException e) {
    terminal.notice(UsageErrors.explain(e));
    return BAD_INPUT;
  }

  private int failed(Throwable failure) {
    terminal.notice(
        switch (failure) {
          case LatheException e -> String.valueOf(e.getMessage());
          case OutOfMemoryError e -> "out of memory: " + e.getMessage();
          default -> "internal error: " + failure + (verbose ? "" : " (--verbose shows where)");
        });
    if (verbose) {
      failure.printStackTrace(terminal.err());
      terminal.err().flush();
    }
    return switch (failure) {
      case BadInputException _ -> BAD_INPUT;
      case NoPlanException _, UnavailableException _, UnsupportedModelException _ -> NO_PLAN;
      default -> INTERNAL_ERROR;
    };
  }

  static final class VersionLine implements CommandLine.IVersionProvider {
    @Override
    public String[] getVersion() {
      return new String[] {"lathe " + Version.current()};
    }
  }
}
