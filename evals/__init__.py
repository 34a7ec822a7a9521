"""Benchmark suites, the harness and its statistics."""
