"""Benchmarks: each measures the plugin beside its baseline. docs/performance.md describes the method."""
