"""The time that the gate takes to restore the replicas of a restarted node."""

import time

from ..report.results import SectionReport
from ..rig.comparison import BASE_SESSION_COUNT, Options, log_progress
from ..rig.gate import Installation
from ..rig.load import Logins, Sample, Target
from ..rig.processes import Placement, wait_until
from ..rig.stack import Stack

RECORDS_PER_SESSION = 2  # The session, and the index of its user.


def time_repair(installation: Installation, logins: Logins) -> Sample:
    """Restarts a node under full load. Most sessions are idle, so only repair restores them."""
    log_progress(f"repairing {len(logins):,} sessions")
    installation.wait_for_startup_repair()
    started = time.monotonic()
    installation.run_command("cluster", "repair")
    noop_repair_seconds = time.monotonic() - started

    installation.stack.set_affinity(Placement.UNPINNED)
    target = Target(installation.stack, logins[:BASE_SESSION_COUNT])
    target.warm_up()
    baseline = target.measure(2)
    node = installation.nodes[0]
    expected_item_count = RECORDS_PER_SESSION * len(logins)
    node.restart()
    started = time.monotonic()
    with target.apply_load() as sample:
        wait_until(
            lambda: node.get_stats()["curr_items"] >= expected_item_count,
            "the repair",
            900,
            interval=0.1,
        )
        seconds = time.monotonic() - started
    return sample | {
        "repair_s": seconds,
        "whole_s": noop_repair_seconds,
        "quiet_rate": baseline["rate"],
    }


def time_repair_of_new_store(count: int) -> Sample:
    with Stack() as stack:
        installation = Installation(stack)
        installation.start_with_nginx()
        log_progress(f"starting {count:,} sessions")
        sample = time_repair(installation, installation.seed_sessions(count))
    return sample


def benchmark_repair(options: Options, report: SectionReport) -> None:
    report.title = f"Repair of {options.session_count:,} sessions"
    sample = time_repair_of_new_store(options.session_count)
    report.samples["repair"] = [sample]
    report.add_goal(
        "From a node's restart until its replicas are restored",
        sample["repair_s"],
        " s",
        at_most=15,
    )
    report.add_goal(
        "Throughput during repair, against the baseline",
        100 * sample["rate"] / sample["quiet_rate"],
        "%",
    )
    report.add_goal("Max latency during repair", sample["longest_ms"], " ms", at_most=300)
    report.add_goal("`cluster repair` with nothing to copy and no load", sample["whole_s"], " s")
