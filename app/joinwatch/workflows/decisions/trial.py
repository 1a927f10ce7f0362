"""How far a decision got, for a caller that will try again by itself."""

from dataclasses import dataclass

from joinwatch.workflows.decisions.reads import Reads


@dataclass
class Trial:
    """The caller sets the first two fields, and the decision fills in the others."""

    # Have the API server check the write first. If it refuses, the ledger gets no entry.
    dry_run_first: bool = False
    # Reads of the cluster that it shares with other decisions.
    reads: Reads | None = None
    # A write was sent and failed, so the ledger has entries for it.
    write_failed: bool = False
    # The write may have landed, or may still land.
    in_doubt: bool = False
    # The API server answered 403 to the write or to its dry run.
    forbidden: bool = False
