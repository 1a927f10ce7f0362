"""Pages, API, sign-in, health and metrics."""
