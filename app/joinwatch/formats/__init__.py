"""File formats: bytes in, values out, and back. No network and no SQL."""
