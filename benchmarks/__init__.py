"""Speed and memory targets. Run `python -m benchmarks`; docs/benchmarks.md gives the method."""
