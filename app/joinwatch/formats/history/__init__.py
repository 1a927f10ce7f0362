"""Exports of the audit history, and their verification.

docs/reference/audit-history.md is the format.
"""

from joinwatch.formats.history.chain import START, BrokenChainError, ChainVerifier
from joinwatch.formats.history.checkpoint import Checkpoint, Link
from joinwatch.formats.history.csv_export import CsvExport
from joinwatch.formats.history.jsonl import JsonlExport
from joinwatch.formats.history.keys import fingerprint, parse_public_key, public_key_pem
from joinwatch.formats.history.verify import verify_export

__all__ = [
    "START",
    "BrokenChainError",
    "ChainVerifier",
    "Checkpoint",
    "CsvExport",
    "JsonlExport",
    "Link",
    "fingerprint",
    "parse_public_key",
    "public_key_pem",
    "verify_export",
]
