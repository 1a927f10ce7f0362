"""Wiring, supervision and shutdown."""
