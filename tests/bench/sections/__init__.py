"""The sections, in the order in which they run and are published."""

from . import concurrency, disturbance, features, library, peers, repair, scale

SECTIONS = {
    "nginx": peers.benchmark_nginx,
    "proxy": peers.benchmark_proxy,
    "apache": peers.benchmark_apache,
    "scale": scale.benchmark_scale,
    "threads": concurrency.benchmark_threads,
    "gates": concurrency.benchmark_gates,
    "disturbance": disturbance.benchmark_disturbance,
    "repair": repair.benchmark_repair,
    "library": library.benchmark_library,
    "features": features.benchmark_features,
    "million": scale.benchmark_million,
}
DEFAULT_SECTIONS = [name for name in SECTIONS if name != "million"]
CONTENDERS = [*peers.CONTENDERS, *disturbance.CASES]
