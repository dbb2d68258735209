"""Many sessions: throughput and memory."""

from ..report.results import SectionReport
from ..rig.comparison import BASE_SESSION_COUNT, Options, compare_targets, log_progress
from ..rig.gate import Installation, Settings
from ..rig.load import Sample, Target
from ..rig.processes import Placement
from ..rig.stack import Stack
from .repair import time_repair, time_repair_of_new_store

MIB = 2**20
REFRESH_INTERVAL_SECONDS = 45  # On average: the interval is jittered between 30 and 60.


def _measure_with_refreshes(installation: Installation, target: Target, seconds: int) -> Sample:
    before = installation.sum_store_counters("cas_hits")
    sample = target.measure(seconds)
    refreshes = (installation.sum_store_counters("cas_hits") - before) / len(installation.nodes)
    return sample | {"slides": refreshes / sample["seconds"]}


def _populate_store(installation: Installation, count: int, report: SectionReport) -> Target:
    """Fills an empty installation with `count` cached sessions, and reports their memory use."""
    gate = installation.start_with_nginx().server
    logins = installation.seed_sessions(BASE_SESSION_COUNT, "early")
    Target(installation.stack, logins).measure(1)
    installation.wait_for_startup_repair()
    base_pss, base_rss = gate.get_memory_bytes("Pss"), gate.get_memory_bytes("Rss")
    base_store_bytes = installation.nodes[0].get_used_bytes()

    added_count = count - BASE_SESSION_COUNT
    log_progress(f"starting {added_count:,} further sessions")
    target = Target(installation.stack, logins + installation.seed_sessions(added_count))
    target.warm_up()
    target.shuffle()
    cache_entry_bytes = (gate.get_memory_bytes("Rss") - base_rss) / added_count
    replica_bytes = (installation.nodes[0].get_used_bytes() - base_store_bytes) / added_count
    report.add_goal("Gate memory with 1,000 sessions (PSS)", base_pss / MIB, " MiB", at_most=15)
    report.add_goal("The same, with shared libraries in full (RSS)", base_rss / MIB, " MiB")
    report.add_goal("Gate memory per further cached session", cache_entry_bytes, " B", at_most=500)
    report.add_goal(
        "memcached per replica of a session, with its index", replica_bytes, " B", at_most=1024
    )
    return target


def benchmark_scale(options: Options, report: SectionReport) -> None:
    report.title = "Many sessions"
    count = options.session_count
    small_label, large_label = f"{BASE_SESSION_COUNT:,}", f"{count:,}"
    with Stack() as small, Stack() as large:
        installations = {small_label: Installation(small), large_label: Installation(large)}
        # Measured before the second gate starts, because shared pages would reduce the PSS.
        large_target = _populate_store(installations[large_label], count, report)
        installations[small_label].start_with_nginx()
        installations[small_label].wait_for_startup_repair()
        small_target = Target(small, installations[small_label].seed_sessions(BASE_SESSION_COUNT))
        targets = {small_label: small_target, large_label: large_target}
        results = compare_targets(
            targets,
            options,
            lambda name: _measure_with_refreshes(
                installations[name], targets[name], options.seconds
            ),
        )
    table = report.add_table("Sessions", "Requests/s", "Cores", "Refreshes/s", "CPU µs", "wrk's µs")
    for name, result in results.items():
        rate, *others = (result.best[key] for key in ("rate", "slides", "cpu_us", "wrk_us"))
        table.add_row(name, rate, result.placement.value, *others)
        report.samples |= result.get_samples(name)
    rate_ratio = results[large_label].best["rate"] / results[small_label].best["rate"]
    refreshes = results[large_label].best["slides"] / (count / REFRESH_INTERVAL_SECONDS)
    report.add_goal(
        f"{large_label} active sessions against {small_label}", 100 * rate_ratio, "%", at_least=85
    )
    report.add_goal("Refreshes in those runs, against the steady state", 100 * refreshes, "%")


def benchmark_million(options: Options, report: SectionReport) -> None:
    """Runs `scale` and `repair` once, with ten times the session count."""
    count = 10 * options.session_count
    report.title = f"{count:,} sessions"
    table = report.add_table("store.cache_sessions", "Requests/s", "Refreshes/s", "Gate MiB (RSS)")
    with Stack() as stack:
        installation = Installation(stack)
        gate = installation.start_with_nginx()
        log_progress(f"starting {count:,} sessions")
        logins = installation.seed_sessions(count)
        seconds = time_repair(installation, logins)["repair_s"]
        target = Target(stack, logins)
        for label, cache in (("default", None), (f"{2 * count:,}", 2 * count)):
            log_progress(f"checking with store.cache_sessions {label}")
            stack.kill(gate.server)
            gate = installation.start_gate(Settings(cache_sessions=cache))
            stack.set_affinity(Placement.UNPINNED)
            installation.wait_for_startup_repair()
            target.warm_up()
            # The warm-up refreshed every session, so the run must last until refreshes resume.
            sample = _measure_with_refreshes(installation, target, 30 * options.seconds)
            table.add_row(
                label, sample["rate"], sample["slides"], gate.server.get_memory_bytes("Rss") / MIB
            )
            report.samples[label] = [sample]
    base_seconds = time_repair_of_new_store(options.session_count)["repair_s"]
    report.add_goal("Repair of an emptied node", seconds, " s")
    report.add_goal(
        f"Against that of {options.session_count:,}", seconds / base_seconds, "x", at_most=12
    )
