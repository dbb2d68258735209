"""The benchmarks of `make bench`. docs/performance.md describes the method."""
