import re
from pathlib import Path

from joinwatch.formats.policy import parse_policy
from joinwatch.formats.policy.summary import warnings

DOCS = Path(__file__).parents[3] / "docs"
PAGES = [DOCS / "reference/policy.md", DOCS / "guides/writing-a-policy.md"]


def test_every_policy_in_the_manual_is_valid_and_draws_no_warning():
    blocks = re.findall(
        r"```yaml\n(.*?)```", "".join(page.read_text() for page in PAGES), re.DOTALL
    )
    assert len(blocks) >= 5
    for block in blocks:
        policy = parse_policy(block.encode(), "policy.yaml")
        assert policy.rules
        assert list(warnings(policy)) == []
