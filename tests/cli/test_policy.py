from tests.formats.command import joinwatch
from tests.formats.policy.test_accepted import CLEAN


def check(tmp_path, text):
    path = tmp_path / "policy.yaml"
    path.write_text(text)
    return joinwatch("policy", "check", path)


def test_it_says_what_a_policy_means(tmp_path):
    result = check(tmp_path, CLEAN)
    assert result.returncode == 0
    assert "Rule workers, for worker-*: backs addresses in 192.0.2.0/24" in result.stdout
    assert "dry run" in result.stdout
    assert "Warning" not in result.stdout


def test_a_broad_rule_is_valid_with_a_warning(tmp_path):
    result = check(tmp_path, CLEAN.replace("192.0.2.0/24", "0.0.0.0/0"))
    assert result.returncode == 0
    assert "Warning: rule workers lets its nodes claim any address" in result.stdout


def test_a_broken_policy_gets_its_line_and_cause(tmp_path):
    result = check(tmp_path, "hosts: []\nrule: []\n")
    assert result.returncode == 2
    assert 'policy.yaml:2: unknown key "rule" in the policy; did you mean "rules"?' in result.stderr


def test_a_missing_file_is_named(tmp_path):
    result = joinwatch("policy", "check", tmp_path / "none.yaml")
    assert result.returncode == 2
    assert "none.yaml: No such file" in result.stderr
