import pytest

from joinwatch.formats.history import public_key_pem
from tests.formats.command import joinwatch
from tests.formats.history.chains import KEY, OTHER_KEY, chain, export

INTACT = export(chain(4))
FILES = {
    "intact": INTACT,
    "older": export(chain(2)),
    "range": export(chain(4)[2:]),
    "edited": INTACT.replace(b"csr-2", b"csr-9"),
    "escapes": INTACT.replace(b'"seq":2', b'"\\u001b[2J":0,"seq":2'),
    "rewritten": export(chain(4, actor="bob"), OTHER_KEY),
    "key": public_key_pem(KEY.public_key()).encode(),
}


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, data in FILES.items():
        (tmp_path / name).write_bytes(data)


def test_with_a_key_and_an_earlier_export_nothing_is_left_unchecked():
    result = joinwatch("verify", "intact", "--public-key", "key", "--earlier", "older")
    assert result.returncode == 0
    assert result.stdout.startswith("Intact: entries 1 to 4 of cluster lab.")
    assert "Not checked" not in result.stdout


def test_without_them_it_says_what_it_could_not_check():
    result = joinwatch("verify", "range")
    assert result.returncode == 0
    for words in ("give --public-key", "give --earlier", "the entries before 3"):
        assert words in result.stdout


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("edited", 1, "entry 2 was edited"),
        ("escapes", 1, "\\x1b[2J"),
        ("rewritten --public-key key", 1, "not by the trusted key"),
        ("older --earlier intact", 1, "shortened"),
        ("intact --earlier edited", 2, "the earlier export edited is not intact"),
        ("intact --public-key older", 2, "not an Ed25519 public key"),
        ("absent", 2, "cannot read absent"),
    ],
)
def test_a_failure_has_its_status_and_cause(arguments, status, words):
    result = joinwatch("verify", *arguments.split())
    assert result.returncode == status
    assert words in result.stdout + result.stderr


@pytest.mark.parametrize(
    "arguments", ["", "intact --database sqlite:///x", "--database sqlite:///x --public-key key"]
)
def test_it_must_be_clear_what_to_verify(arguments):
    result = joinwatch("verify", *arguments.split())
    assert result.returncode == 2
    assert "FILE" in result.stderr
