"""Raw JSON to slim values. Fields that nobody reads are skipped, not parsed."""
