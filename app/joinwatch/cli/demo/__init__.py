"""The demo: a sandbox cluster with staged incidents."""
