"""The register of node credentials: which are valid, and who let each one in."""

from datetime import datetime
from enum import StrEnum

from joinwatch.model.audit import AuditTiming, Verdict
from joinwatch.model.history import BlindSpell
from joinwatch.model.matching import Matcher
from joinwatch.model.requests import Kind
from joinwatch.model.value import Value


class NodeState(StrEnum):
    """What became of the Node that a credential was issued for."""

    PRESENT = "present"
    # Issued in the last few minutes, and no Node has registered yet.
    JOINING = "joining"
    DELETED = "deleted"
    # Its Node was deleted, and another Node has the name now.
    REPLACED = "replaced"
    # No Node has the name, and none is known to have had this credential.
    ABSENT = "absent"
    UNCLEAR = "unclear"


class ApproverSource(StrEnum):
    JOINWATCH = "joinwatch"
    # The API server named the user, in an audit event or to the gate.
    API_SERVER = "api-server"
    # Only the name that the approving program gave itself.
    FIELD_MANAGER = "field-manager"


class Approval(Value, frozen=True):
    """What is on record about who approved a request."""

    by: str | None = None
    source: ApproverSource | None = None
    override: bool | None = None
    reason: str | None = None
    seq: int | None = None


class Credential(Value, frozen=True, omit_defaults=False):
    """Null means unknown. `valid` goes by the expiry alone. `audit_seq` is the approval's entry."""

    node: str | None
    kind: Kind
    serial: str | None
    not_before: datetime | None
    not_after: datetime | None
    names: tuple[str, ...]
    valid: bool | None
    orphaned: bool | None
    node_state: NodeState
    approved_by: str | None
    approver_source: ApproverSource | None
    approved_at: datetime | None
    override: bool | None
    override_reason: str | None
    verdict: Verdict | None
    audit_timing: AuditTiming | None
    audit_seq: int | None
    requestor: str
    requested_at: datetime
    csr_uid: str
    csr_name: str


class CredentialFilter(Value, frozen=True):
    valid: bool | None = None
    orphaned: bool | None = None
    override: bool | None = None
    node: str | None = None
    node_state: NodeState | None = None
    # What a person typed, where `node` is exact. It also matches the names in a certificate.
    node_matches: Matcher = Matcher()

    def allows_names(self, node: str | None, names: tuple[str, ...]) -> bool:
        return self.node in (None, node) and self.node_matches.matches(node, *names)

    def allows_validity(self, valid: bool | None) -> bool:
        """A credential that may be valid is listed with the valid ones."""
        return self.valid in (None, valid is not False)

    def allows(self, credential: Credential) -> bool:
        return (
            self.allows_validity(credential.valid)
            and self.orphaned in (None, credential.orphaned)
            and self.override in (None, credential.override)
            and self.allows_names(credential.node, credential.names)
            and self.node_state in (None, credential.node_state)
        )


class Coverage(Value, frozen=True):
    """Between the two times, only a blind spell or a left-out request can hide a credential."""

    complete_since: datetime | None
    complete_until: datetime | None
    blind_spells: tuple[BlindSpell, ...]
    requests_left_out: int
