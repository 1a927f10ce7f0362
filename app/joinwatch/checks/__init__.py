"""The audit: pure rules, one subject a file."""
