"""Runs the benchmark, saving results as they come, and prints the table however the run ends."""

import signal

from lathe_bench import processes, results, table
from lathe_bench.archive import Archive
from lathe_bench.benchmark import Benchmark
from lathe_bench.results import Results
from lathe_bench.settings import Settings, parse


def main(arguments: list[str]) -> int:
    """Returns 0 if all was measured, 1 if something failed, and 2 for bad usage."""
    settings = parse(arguments)
    try:
        known = _read_earlier(settings)
    except ValueError as error:
        processes.say(str(error))
        return 2
    settings.work.mkdir(parents=True, exist_ok=True)
    settings.out.mkdir(parents=True, exist_ok=True)
    benchmark = Benchmark(settings)
    logs = Archive(benchmark.scratch, settings.out / "logs.tar.gz")

    def save() -> str:
        known.update(benchmark.results)
        known.write(settings.work / "all-results.json")
        # Ratios across devices mean nothing, so the latest run's device decides what is shown.
        devices = [run["device"] for _, run in sorted(known.runs.items()) if "device" in run]
        shown = known.select(
            [cell.name for cell in settings.cells], devices[-1] if devices else None
        )
        shown.write(settings.out / "results.json")
        text = table.render(shown)
        results.write_text(settings.out / "results.md", text)
        logs.write()
        return text

    for stop in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)
    complete = True
    try:
        if settings.export_only:
            return 0 if benchmark.export() else 1
        if settings.lathe or settings.peers:
            benchmark.run(save)
    except KeyboardInterrupt:
        processes.say("stopped early")
        complete = False
    finally:
        processes.kill_all()
    print(f"\n{save()}", flush=True)
    measured = [each for row in benchmark.results.cells.values() for each in row.values()]
    failed = any(each.failure or each.switch_failure for each in measured)
    return 0 if complete and not failed else 1


def _read_earlier(settings: Settings) -> Results:
    known = Results()
    stored = settings.work / "all-results.json"
    for file in [stored] * stored.exists() + settings.combine:
        known.update(Results.read(file))
    return known
