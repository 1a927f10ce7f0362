"""The chart and the compose file offer every target, and pass secrets only in variables."""

import json
import shutil

import pytest

from tests.deploy.tools import ROOT, helm_template, only, rendered, tool


def pod_of(notifications):
    return only(rendered({"notifications": notifications}), "Deployment")["spec"]["template"][
        "spec"
    ]


def test_the_chart_takes_each_from_a_secret():
    pod = pod_of({k: {"existingSecret": k} for k in ("alertmanager", "slack", "webhook", "ca")})
    [container] = pod["containers"]
    assert {each["name"]: each["valueFrom"]["secretKeyRef"] for each in container["env"]} == {
        "JOINWATCH_ALERTMANAGER": {"name": "alertmanager", "key": "url"},
        "JOINWATCH_SLACK_WEBHOOK": {"name": "slack", "key": "url"},
        "JOINWATCH_WEBHOOK": {"name": "webhook", "key": "url"},
        "JOINWATCH_WEBHOOK_SECRET": {"name": "webhook", "key": "secret"},
    }
    assert "--notify-ca=/etc/joinwatch/notify-ca/ca.crt" in container["args"]
    assert "/etc/joinwatch/notify-ca" in [each["mountPath"] for each in container["volumeMounts"]]
    assert "ca" in [each.get("secret", {}).get("secretName") for each in pod["volumes"]]


@pytest.mark.parametrize("urls", [["http://a:9093", "http://b:9093"], []])
def test_plain_alertmanagers_need_no_secret_and_earlier_values_need_nothing(urls):
    [container] = pod_of({"alertmanager": {"urls": urls}} if urls else None)["containers"]
    flags = [each for each in container["args"] if each.startswith(("--alert", "--notify"))]
    assert flags == [f"--alertmanager={url}" for url in urls]
    assert not container["env"]


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"slack": {"url": "https://a/b"}}, "takes existingSecret"),
        ({"alertmanager": {"urls": "http://a"}}, "must be a list"),
        ({"alertmanager": {"urls": ["http://me:secret@a"]}}, "with a password"),
        ({"alertmanager": {"urls": ["http://a"], "existingSecret": "b"}}, "not both"),
    ],
)
def test_the_chart_refuses(values, words):
    assert words in helm_template({"notifications": values}).stderr


def test_compose_passes_on_what_the_file_sets(tmp_path):
    names = ("ALERTMANAGER", "WEBHOOK", "WEBHOOK_SECRET", "EXTERNAL_URL")
    given = {f"JOINWATCH_{name}": name.lower() for name in names}
    (tmp_path / ".env").write_text("".join(f"{name}={text}\n" for name, text in given.items()))
    shutil.copy(ROOT / "docker-compose.yml", tmp_path)
    done = tool("docker-compose", "config", "--format=json", cwd=tmp_path)
    found = json.loads(done.stdout)["services"]["joinwatch"]["environment"]
    assert found.items() >= (given | {"JOINWATCH_SLACK_WEBHOOK": ""}).items()
