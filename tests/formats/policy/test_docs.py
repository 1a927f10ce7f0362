import re
from pathlib import Path

from joinwatch.formats.policy import parse_policy
from joinwatch.formats.policy.summary import warnings

PAGE = Path(__file__).parents[3] / "docs/reference/policy.md"


def test_every_policy_on_the_page_is_valid_and_draws_no_warning():
    blocks = re.findall(r"```yaml\n(.*?)```", PAGE.read_text(), re.DOTALL)
    assert len(blocks) >= 5
    for block in blocks:
        policy = parse_policy(block.encode(), "docs/reference/policy.md")
        assert policy.rules
        assert list(warnings(policy)) == []
