"""The policy file."""

from joinwatch.formats.policy.document import MAX_POLICY_BYTES
from joinwatch.formats.policy.meaning import describe_policy
from joinwatch.formats.policy.sections import parse_policy

__all__ = ["MAX_POLICY_BYTES", "describe_policy", "parse_policy"]
