import re
from pathlib import Path

from tests.deploy.tools import ALERTS, ROOT, needs_promtool, promtool

CASES = Path(__file__).with_name("alert_cases.yaml")


@needs_promtool
def test_the_rules_are_valid_and_fire_when_they_should():
    promtool("check", "rules", "--lint-fatal", ALERTS)
    promtool("test", "rules", CASES)


def test_every_alert_has_a_case_and_is_documented():
    names = re.findall(r"alert: (\w+)", ALERTS.read_text())
    assert names
    for file in (CASES, ROOT / "docs/reference/metrics.md"):
        assert [name for name in names if name not in file.read_text()] == []
