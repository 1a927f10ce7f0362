"""Chains and exports for tests."""

import io
from datetime import UTC, datetime, timedelta

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from msgspec.structs import replace

from joinwatch.formats.history import JsonlExport, verify_export
from joinwatch.model.ledger import GENESIS, Entry, entry_hash

KEY = Ed25519PrivateKey.generate()
OTHER_KEY = Ed25519PrivateKey.generate()


def rehashed(entry, **changes):
    entry = replace(entry, **changes)
    return replace(entry, hash=entry_hash(entry))


def chain(length, **changes):
    entries = []
    for seq in range(1, length + 1):
        entry = Entry(
            cluster="lab",
            seq=seq,
            # Every second entry falls on a whole second.
            at=datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=seq / 2),
            actor="alice",
            action="approve",
            outcome="approved",
            csr_uid=f"uid-{seq}",
            csr_name=f"csr-{seq}",
            node="worker-1",
            reason=None,
            intent_id=None,
            evidence='{"audit":{"verdict":"verified"}}',
            previous=entries[-1].hash if entries else GENESIS,
            hash="",
        )
        entries.append(rehashed(entry, **changes))
    return entries


def export(entries, key=KEY, after=None, cluster="lab"):
    writer = JsonlExport(cluster, key, after)
    return writer.encode(entries[:2]) + writer.encode(entries[2:]) + writer.finish()


def verified(data, key=None, earlier=None):
    return verify_export(io.BufferedReader(io.BytesIO(data)), key, earlier)
