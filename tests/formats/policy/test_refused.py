import pytest

from joinwatch.formats.policy import MAX_POLICY_BYTES, parse_policy
from joinwatch.model.errors import InvalidInputError


def rule(line):
    return f"rules:\n- name: r\n  nodes: a\n  {line}\n"


def nodes(pattern):
    return f"rules:\n- name: r\n  nodes: {pattern}\n"


def addresses(text):
    return f"hosts:\n- name: a\n  addresses: {text}\n"


ALIAS_BOMB = "a0: &a0 [x, x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 10)}]\n" for n in range(9)
)

CASES = {
    "a misspelt key": (rule("netwroks: []"), 4, 'did you mean "networks"?'),
    "a key like no other": ("\nzzz: 1", 2, "use hosts, rules"),
    "a key twice": ("rules: []\nRules: []", 2, 'duplicate key "rules", first on line 1'),
    "a key twice in JSON": ('{"dns": {},\n"dns": {}}', 2, "duplicate key"),
    "a label twice": (rule("labels: {a: b, a: c}"), 4, "duplicate key"),
    "a host twice": ("hosts:\n- name: a\n- name: A.", 3, 'duplicate host "a"'),
    "a rule twice": (nodes("a") + "- {name: R, nodes: b}", 4, 'duplicate rule "r"'),
    "a host without a name": ("hosts:\n- addresses: a", 2, "has no name"),
    "a bare host name": ("hosts: [cp-1]", 1, "expected `key: value` pairs"),
    "a pattern as a host": ("hosts: {name: cp-*}", 1, "patterns belong in a rule"),
    "a rule without nodes": ("rules:\n- name: r", 2, "has no nodes"),
    "a rule with empty nodes": (nodes("[]"), 2, "has no nodes"),
    "an empty pattern": (nodes('[""]'), 3, "a value is empty"),
    "host bits": (rule("networks: 192.0.2.1/24"), 4, "host bits set; write 192.0.2.0/24"),
    "a range": (rule("networks: 10.0.0.1-10.0.0.9"), 4, "is not a network"),
    "a network as an address": (addresses("192.0.2.0/24"), 3, "belong in a rule"),
    "an octal-looking address": (addresses("192.0.2.011"), 3, "leading zeros"),
    "an address with a zone": (addresses("fe80::1%eth0"), 3, "zone"),
    "an address that ends in a colon": (addresses("\n  - 2001:db8::"), 4, "in quotes"),
    "a list in one text": (addresses("a, b"), 3, "as a list"),
    "a regular expression": (nodes("'^worker-\\d+$'"), 3, "regular expression"),
    "a user as a node": (nodes("system:node:a"), 3, "without system:node:"),
    "a letter that only lowers to ASCII": (nodes("\u212aube"), 3, "not allowed"),
    "five wildcards": (nodes("a*b*c*d*e*"), 3, "more than 4 wildcards"),
    "three stars": (nodes("a***"), 3, "three stars"),
    "an unquoted star": (nodes("*"), 3, "in quotes"),
    "an unquoted star before a name": (nodes("*-worker"), 3, "in quotes"),
    "an unquoted placeholder": (rule("dns_names: [{node}]"), 4, "in quotes"),
    "an unquoted placeholder in a name": (rule("dns_names: [{node}.a]"), 4, "in quotes"),
    "an unknown placeholder": (rule('dns_names: "{host}.a"'), 4, 'placeholder "{host}"'),
    "an unclosed placeholder": (rule('dns_names: "{node.a"'), 4, "unknown placeholder"),
    "a placeholder in nodes": (nodes('"{node}"'), 3, "not allowed"),
    "an address as a DNS name": (rule("dns_names: 192.0.2.1"), 4, "belong in networks"),
    "true as a kind": (rule("auto: true"), 4, "write client, serving"),
    "other signers as a kind": (rule("auto: other"), 4, "not a kind"),
    "none beside a kind": (rule("auto: [none, client]"), 4, "none cannot"),
    "a bad label key": (rule("labels: {a/b/c: d}"), 4, "not a label key"),
    "a bad label value": (rule("labels: {a: two words}"), 4, "not a label value"),
    "a long label value": (rule(f"labels: {{a: {'x' * 64}}}"), 4, "up to 63"),
    "everybody as a group": ("bootstrap: {groups: system:authenticated}", 1, "everybody"),
    "every node as a group": ("bootstrap: {groups: system:nodes}", 1, "every node"),
    "the anonymous user": ("bootstrap: {users: system:anonymous}", 1, "everybody"),
    "a pattern as a user": ("bootstrap: {users: ci-*}", 1, "compare exactly"),
    "a time in base 60": ("max_lifetime: 1:30", 1, "not a duration"),
    "a thousands separator": ("max_lifetime: 86.400", 1, "not a duration"),
    "days without their unit": ("max_lifetime: 90", 1, "under 10 minutes"),
    "a setting without a value": ("automation:\n  dry_run:", 2, "a value is empty"),
    "a vague switch": ("automation: {dry_run: maybe}", 1, "neither true nor false"),
    "a limit of zero": ("automation: {first_joins_per_hour: 0}", 1, "whole number from 1"),
    "an endless DNS wait": ("dns: {timeout: 2000}", 1, "between 1ms and 60s"),
    "a list at the top": ("- a", 1, "found a list"),
    "two documents": ("rules: []\n---\nhosts: []", 3, "second YAML document"),
    "a tab as indentation": ("dns:\n\tforward: true", 2, "a tab indents"),
    "an unclosed list": ("hosts: [\n", 2, "not valid YAML"),
    "endless nesting": ("- " * 1_000_000, 1, "levels deep"),
    "a code fence": ("```yaml\nrules: []\n```", 1, "Markdown code fence"),
    "a C comment": ('{"hosts": [\n// one\n{"name": "a"}]}', 2, "comment starts with #"),
    "a tag": ("hosts: !include hosts.yaml", 1, "YAML tags"),
    "a merge key": ("dns: {<<: {forward: true}}", 1, "merge keys"),
    "an alias inside itself": ("hosts: &a [*a]", 1, "no finished anchor"),
    "an alias bomb": (ALIAS_BOMB, 7, "aliases written out"),
    "deep nesting": ("[" * 100, 1, "levels deep"),
    "Latin-1": (b"\n# caf\xe9\n", 2, "save it as UTF-8"),
    "a control character": ("\n\x1b[2J", 2, "U+001B"),
    "a huge file": (b"#" * (MAX_POLICY_BYTES + 1), 1, "larger than 4 MB"),
}


@pytest.mark.parametrize(("data", "line", "cause"), CASES.values(), ids=CASES)
def test_the_refusal_names_line_and_cause_of(data, line, cause):
    with pytest.raises(InvalidInputError) as refusal:
        parse_policy(data.encode() if isinstance(data, str) else data, "p.yaml")
    assert str(refusal.value).startswith(f"p.yaml:{line}: ")
    assert cause in str(refusal.value)
