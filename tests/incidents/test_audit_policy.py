from pathlib import Path

from joinwatch.sandbox.incidents import AUDIT_POLICY


def test_the_demo_uses_the_audit_policy_that_is_shipped():
    shipped = Path(__file__).parents[2] / "deploy" / "audit" / "policy.yaml"
    assert AUDIT_POLICY.read_text() == shipped.read_text()
