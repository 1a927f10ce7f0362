"""Benchmarks on the sandbox, each beside its baseline. Run them with `make bench`."""
