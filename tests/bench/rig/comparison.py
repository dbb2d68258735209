"""Interleaves the contenders' runs, so that background load affects them equally."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from .load import Sample, Target, compute_medians
from .processes import Placement, RigError

BASE_SESSION_COUNT = 1000


@dataclass(frozen=True)
class Options:
    round_count: int
    seconds: int
    placements: Sequence[Placement]
    contenders: Sequence[str]  # Empty for all.
    session_count: int  # For the sections that measure a large store.

    def is_selected(self, contender: str) -> bool:
        return not self.contenders or contender in self.contenders


@dataclass(frozen=True)
class Result:
    placement: Placement  # The one with the highest median rate.
    best: Sample  # The medians for that placement.
    runs: Mapping[Placement, list[Sample]]

    def get_samples(self, name: str) -> dict[str, list[Sample]]:
        return {f"{name}, {placement.value}": runs for placement, runs in self.runs.items()}


def log_progress(line: str) -> None:
    print(f"  {line}", file=sys.stderr, flush=True)


def compare_targets(
    targets: Mapping[str, Target],
    options: Options,
    measure: Callable[[str], Sample] | None = None,
) -> dict[str, Result]:
    runs: dict[str, dict[Placement, list[Sample]]] = {name: {} for name in targets}
    for round_index in range(options.round_count):
        log_progress(f"round {round_index + 1} of {options.round_count}")
        for placement in options.placements:
            for name, target in targets.items():
                target.stack.set_affinity(placement)
                try:
                    target.warm_up()
                    sample = measure(name) if measure else target.measure(options.seconds)
                except RigError as error:
                    raise RigError(f"{name}, {placement.value}: {error}") from error
                runs[name].setdefault(placement, []).append(sample)
    return {name: _select_best_placement(by_placement) for name, by_placement in runs.items()}


def _select_best_placement(runs: Mapping[Placement, list[Sample]]) -> Result:
    placement = max(runs, key=lambda placement: compute_medians(runs[placement])["rate"])
    return Result(placement, compute_medians(runs[placement]), runs)
