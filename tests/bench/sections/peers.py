"""Compares sessiongate with its peers."""

import contextlib
from collections.abc import Callable, Mapping
from functools import partial

from ..contenders import apache_peers, nginx_peers, sessiongate
from ..report.results import SectionReport
from ..rig.comparison import BASE_SESSION_COUNT, Options, Result, compare_targets, log_progress
from ..rig.gate import make_user_names
from ..rig.load import Logins, Target, compute_medians
from ..rig.processes import NotInstalledError
from ..rig.stack import Stack

StartFunctions = Mapping[str, Callable[[Stack, list[str]], Logins]]

UNPROTECTED = "nginx-204"
TOKEN_CONTENDER = "sessiongate-token"
ON_NGINX: StartFunctions = {
    "sessiongate": sessiongate.start_on_nginx,
    "sessiongate-uncached": partial(sessiongate.start_on_nginx, settings=sessiongate.UNCACHED),
    TOKEN_CONTENDER: sessiongate.start_with_tokens,
    "nginx-lua": nginx_peers.start_lua,
    "php-fpm": nginx_peers.start_php_fpm,
    "oauth2-proxy-redis": nginx_peers.start_oauth2_proxy,
    "lemonldap-tuned": nginx_peers.start_lemonldap,
    UNPROTECTED: nginx_peers.start_always_204,
}
ON_APACHE: StartFunctions = {
    "sessiongate": sessiongate.start_on_apache,
    "sessiongate-no-reuse": partial(sessiongate.start_on_apache, extra="SessionGateReuse Off"),
    "sessiongate-stock": partial(sessiongate.start_on_apache, modules=sessiongate.STOCK_MODULES),
    "apache-openidc": apache_peers.start_auth_openidc,
    "apache-tkt": apache_peers.start_auth_tkt,
}
CONTENDERS = list({**ON_NGINX, **ON_APACHE})


def benchmark_nginx(options: Options, report: SectionReport) -> None:
    report.title = "Behind nginx"
    results = _compare_contenders(ON_NGINX, "/static", options, report)
    report.bars = {name: result.best["rate"] for name, result in results.items()}
    add_ratio = partial(_add_ratio_goal, results, report)
    add_ratio("sessiongate", "nginx-lua", 2)
    if {"sessiongate", "nginx-lua"} <= results.keys():
        cpu_ratio = results["sessiongate"].best["cpu_us"] / results["nginx-lua"].best["cpu_us"]
        report.add_goal("CPU per request, against nginx-lua", 100 * cpu_ratio, "%", at_most=50)
    add_ratio("sessiongate", "php-fpm", 2.5)
    add_ratio("sessiongate", "oauth2-proxy-redis", 5)
    add_ratio("sessiongate", "lemonldap-tuned", 15)
    add_ratio("sessiongate-uncached", "nginx-lua", 1)
    add_ratio(TOKEN_CONTENDER, "sessiongate")
    add_ratio("sessiongate", UNPROTECTED)


def benchmark_proxy(options: Options, report: SectionReport) -> None:
    report.title = "Behind nginx, in front of a proxied app"
    start_functions = {name: ON_NGINX[name] for name in ("sessiongate", "nginx-lua")}
    results = _compare_contenders(start_functions, "/proxy", options, report)
    _add_ratio_goal(results, report, "sessiongate", "nginx-lua")


def benchmark_apache(options: Options, report: SectionReport) -> None:
    report.title = "Behind Apache"
    results = _compare_contenders(ON_APACHE, "/static", options, report)
    report.bars = {name: result.best["rate"] for name, result in results.items()}
    add_ratio = partial(_add_ratio_goal, results, report)
    add_ratio("sessiongate", "apache-openidc", 2.5)
    add_ratio("sessiongate", "apache-tkt", 0.9)
    add_ratio("sessiongate-no-reuse", "apache-openidc")
    add_ratio("sessiongate-no-reuse", "apache-tkt")
    add_ratio("sessiongate-stock", "apache-openidc")


def _add_ratio_goal(
    results: Mapping[str, Result],
    report: SectionReport,
    name: str,
    other: str,
    at_least: float | None = None,
) -> None:
    if {name, other} <= results.keys():
        ratio = results[name].best["rate"] / results[other].best["rate"]
        report.add_goal(f"{name} against {other}", ratio, "x", at_least)


def _compare_contenders(
    start_functions: StartFunctions, path: str, options: Options, report: SectionReport
) -> dict[str, Result]:
    with contextlib.ExitStack() as cleanup:
        targets = {}
        for name in filter(options.is_selected, start_functions):
            log_progress(f"starting {name}")
            stack = cleanup.enter_context(Stack())
            try:
                logins = start_functions[name](stack, make_user_names(BASE_SESSION_COUNT))
            except NotInstalledError as error:
                report.notes.append(f"Skipped {name}: {error}.")
                continue
            header = "Authorization" if name == TOKEN_CONTENDER else "Cookie"
            targets[name] = Target(stack, logins, path, header)
            if name != UNPROTECTED:
                targets[name].require_protected()
            targets[name].warm_up()
        results = compare_targets(targets, options)
    _add_result_table(results, options, report)
    return results


def _add_result_table(
    results: Mapping[str, Result], options: Options, report: SectionReport
) -> None:
    columns = {
        "p50 ms": "p50_ms",
        "p99 ms": "p99_ms",
        "CPU µs": "cpu_us",
        "web": "web_us",
        "gate": "gate_us",
        "store": "store_us",
        "Noise": "other_cores",
    }
    placements = [placement.value for placement in options.placements]
    table = report.add_table("Contender", "Requests/s", *placements, *columns)
    for name, result in results.items():
        rates = [
            compute_medians(result.runs[placement])["rate"] for placement in options.placements
        ]
        table.add_row(
            name, result.best["rate"], *rates, *map(result.best.__getitem__, columns.values())
        )
        report.samples |= result.get_samples(name)
