"""Tests that need other programs or versions. Only `make test-wide` runs them."""
