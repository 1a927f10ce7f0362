import re
from pathlib import Path

from joinwatch.model.causes import CAUSES, Cause

PAGE = Path(__file__).parents[3] / "docs" / "troubleshooting.md"
WORDS = {"watch": "watched objects", "audit": "audit webhook", "log": "log"}


def test_the_page_has_one_entry_for_each_cause():
    assert sorted(re.findall(r"^### (.*)", PAGE.read_text("utf-8"), re.M)) == sorted(Cause)


def test_each_entry_lists_the_sources_of_its_cause():
    page = " ".join(PAGE.read_text("utf-8").split())
    entries = re.findall(r"### (\S+).*?Sources: ([^.]*)", page)
    assert {cause: set(sources.split(", ")) for cause, sources in entries} == {
        cause: {WORDS[source] for source in info.sources} for cause, info in CAUSES.items()
    }
