"""Authorization throughput and latency under background load or an injected fault."""

import contextlib
import time
from dataclasses import dataclass, replace

from ..contenders.sessiongate import UNCACHED
from ..report.results import SectionReport
from ..rig.comparison import BASE_SESSION_COUNT, Options, compare_targets, log_progress
from ..rig.gate import Installation, Settings, make_user_names
from ..rig.load import Sample, Target, compute_medians
from ..rig.processes import Placement, RigError
from ..rig.stack import Stack
from . import faults

MAX_LATENCY_MS = 300


@dataclass(frozen=True)
class Case:
    label: str
    fault: type[faults.Fault]
    min_percent: int
    settings: Settings = Settings()


CASES = {
    "logouts": Case("100 logouts a second", faults.Logouts, 80),
    "flood": Case("A flood of wrong passwords", faults.WrongPasswords, 50),
    "source-hung": Case("A user source hangs", faults.HungSource, 90),
    "node-dead": Case("A node is dead", faults.DeadNode, 90),
    "node-hung": Case("A node hangs", faults.HungNode, 90),
    "node-dead-uncached": Case("A node is dead, no cache", faults.DeadNode, 90, UNCACHED),
    "node-hung-uncached": Case("A node hangs, no cache", faults.HungNode, 90, UNCACHED),
}


def _start_installation(stack: Stack, settings: Settings) -> tuple[Installation, Target]:
    users = make_user_names(BASE_SESSION_COUNT)
    installation = Installation(stack, users, settings)
    logins = installation.create_sessions(users)
    installation.start_with_nginx()
    return installation, Target(stack, logins)


def _select_best_placement(settings: Settings, options: Options) -> Placement:
    if len(options.placements) == 1:
        return options.placements[0]
    with Stack() as stack:
        _, target = _start_installation(stack, settings)
        results = compare_targets({"baseline": target}, replace(options, round_count=1, seconds=1))
    return results["baseline"].placement


def _measure_with_fault(target: Target, fault: faults.Fault, seconds: int) -> Sample:
    """Measures a baseline, then the onset of `fault`, then the period in which it is active."""
    target.warm_up()
    baseline = target.measure(seconds)
    with contextlib.ExitStack() as fault_scope:
        with target.apply_load(1) as onset:
            time.sleep(0.2)
            fault_scope.enter_context(fault.inject())
        previous_event_count = len(fault.events)
        during = target.measure(seconds)
        event_rate = (len(fault.events) - previous_event_count) / during["seconds"]
    return during | {
        "quiet_rate": baseline["rate"],
        "quiet_longest_ms": baseline["longest_ms"],
        "percent": 100 * during["rate"] / baseline["rate"],
        "longest_ms": max(onset["longest_ms"], during["longest_ms"]),
        "events": event_rate,
    }


def _run_round(
    options: Options, placements: dict[Settings, Placement], report: SectionReport
) -> None:
    with contextlib.ExitStack() as cleanup:
        prepared_cases = {}
        for name in filter(options.is_selected, CASES):
            case = CASES[name]
            stack = cleanup.enter_context(Stack())
            installation, target = _start_installation(
                stack, case.fault.get_settings(stack, case.settings)
            )
            prepared_cases[name] = installation, target, case.fault(installation, options.seconds)
        for name, (installation, target, fault) in prepared_cases.items():
            installation.wait_for_startup_repair()
            with target.stack:
                target.stack.set_affinity(placements[CASES[name].settings])
                try:
                    sample = _measure_with_fault(target, fault, options.seconds)
                except RigError as error:
                    raise RigError(f"{name}: {error}") from error
            report.samples.setdefault(name, []).append(sample)


def benchmark_disturbance(options: Options, report: SectionReport) -> None:
    report.title = "Disturbances"
    distinct_settings = {case.settings for name, case in CASES.items() if options.is_selected(name)}
    placements = {
        settings: _select_best_placement(settings, options) for settings in distinct_settings
    }
    for round_index in range(options.round_count):
        log_progress(f"round {round_index + 1} of {options.round_count}")
        _run_round(options, placements, report)

    table = report.add_table(
        "Disturbance",
        "Cores",
        "Baseline/s",
        "Disturbed/s",
        "Max ms, baseline",
        "disturbed",
        "Events/s",
    )
    for name, samples in report.samples.items():
        case, median = CASES[name], compute_medians(samples)
        latencies = [
            max(sample[key] for sample in samples) for key in ("quiet_longest_ms", "longest_ms")
        ]
        rates = median["quiet_rate"], median["rate"]
        table.add_row(
            case.label, placements[case.settings].value, *rates, *latencies, median["events"] or ""
        )
        report.add_goal(f"{case.label}: throughput", median["percent"], "%", case.min_percent)
        if name.startswith("node"):
            report.add_goal(
                f"{case.label}: max latency", latencies[1], " ms", at_most=MAX_LATENCY_MS
            )
    report.notes.append("Events are the logouts confirmed, or the wrong passwords hashed.")
