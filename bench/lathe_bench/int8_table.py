"""What a race of INT8 plans shows: its table, and whether Lathe meets its goals."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lathe_bench.inputs import Arrays
from lathe_bench.table import markdown

BASELINE = "ONNX Runtime FP32"
PEER = "Python quantizer, "
_SPEEDUPS = {"resnet50": 1.5, "minilm": 1.25}
_COSINE = 0.99
# The crops of one photograph, or the sentences of one call, are not independent.
_RELATED = 8

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Estimate:
    """A figure, and a bootstrap's 95% interval."""

    value: float
    low: float
    high: float

    @staticmethod
    def of(statistic: Callable[[Floats], float | np.floating], units: Floats) -> "Estimate":
        picks = np.random.default_rng(0).integers(len(units), size=(2000, len(units)))
        low, high = np.percentile([statistic(units[pick]) for pick in picks], [2.5, 97.5])
        return Estimate(float(statistic(units)), float(low), float(high))

    def text(self, digits: int = 2) -> str:
        if np.isnan(self.value):
            return "-"
        return f"{self.value:.{digits}f} ({self.low:.{digits}f}-{self.high:.{digits}f})"

    def at_least(self, bar: float) -> str:
        return "yes" if self.low >= bar else "unclear" if self.high >= bar else "NO"


def _speedup(base: Arrays, own: Arrays, clock: str = "millis") -> Estimate:
    return Estimate.of(np.median, np.asarray(base[clock] / own[clock], np.float64))


def _cosines(base: Arrays, own: Arrays) -> Floats:
    want, got = base["rows"].astype(np.float64), own["rows"].astype(np.float64)
    norms = np.linalg.norm(want, axis=1) * np.linalg.norm(got, axis=1)
    return np.asarray((want * got).sum(axis=1) / norms).reshape(-1, _RELATED)


def _errors(base: Arrays, own: Arrays) -> Floats:
    want, got = base["rows"].astype(np.float64), own["rows"].astype(np.float64)
    errors = np.linalg.norm(got - want, axis=1) / np.linalg.norm(want, axis=1)
    return np.asarray(errors).reshape(-1, _RELATED)


def _row(base: Arrays, own: Arrays, *, classifies: bool) -> list[str]:
    same = base["rows"].argmax(axis=1) == own["rows"].argmax(axis=1)
    return [
        f"{np.median(own['millis']):.1f}",
        _speedup(base, own).text(),
        _speedup(base, own, "solo").text(),
        Estimate.of(np.mean, _cosines(base, own)).text(4),
        f"{_cosines(base, own).min():.4f}",
        Estimate.of(np.mean, _errors(base, own)).text(3),
        f"{same.mean():.0%}" if classifies else "-",
    ]


def duel(base: Arrays, own: Arrays, peer: Arrays) -> tuple[Estimate, Estimate]:
    """Lathe's speed over a peer's, and the peer's error over Lathe's: above 1, Lathe is ahead."""
    errors = np.stack([_errors(base, peer), _errors(base, own)], axis=1)
    return _speedup(peer, own), Estimate.of(lambda e: e[:, 0].mean() / e[:, 1].mean(), errors)


def no_worse(duels: list[tuple[Estimate, Estimate]]) -> str:
    """Only a clearly slower peer may have the lower error, and Lathe must keep up with one."""
    rivals = [(speed, error) for speed, error in duels if speed.low <= 1]
    if duels and all(speed.high < 1 for speed, _ in duels):
        return "NO, every peer is faster"
    # Where Lathe outruns them all, each still counts: there is none at its speed to compare with.
    verdicts = {error.at_least(1) for _, error in rivals or duels}
    return next(word for word in ("NO", "unclear", "yes") if word in verdicts)


def report(model: str, results: dict[str, Arrays]) -> str:
    base = results[BASELINE]
    heads = "plan|ms|speed-up|on one thread|mean cosine|worst cosine|mean rel. L2|same top-1"
    rows = [[n, *_row(base, own, classifies=model == "resnet50")] for n, own in results.items()]
    parts = [markdown(heads.split("|"), rows)]
    peers = {name: own for name, own in results.items() if name.startswith(PEER)}
    for name, own in results.items():
        if name == BASELINE or name in peers:
            continue
        duels = {peer: duel(base, own, theirs) for peer, theirs in peers.items()}
        speedup, cosines = _speedup(base, own), _cosines(base, own)
        cosine = Estimate.of(np.mean, cosines)
        parts += [
            markdown(
                [f"{name}, against", "our speed over theirs", "their error over ours"],
                [[peer, speed.text(), error.text()] for peer, (speed, error) in duels.items()],
            ),
            f"- At least {_SPEEDUPS[model]}x FP32: {speedup.at_least(_SPEEDUPS[model])}, "
            f"{speedup.text()}\n"
            f"- A cosine of at least {_COSINE}: {cosine.at_least(_COSINE)}, {cosine.text(4)}; "
            f"{(cosines < _COSINE).sum()} of {cosines.size} samples are below it\n"
            "- At equal speed, an error no worse than the Python quantizer's: "
            + no_worse(list(duels.values())),
        ]
    return "\n\n".join(parts)
