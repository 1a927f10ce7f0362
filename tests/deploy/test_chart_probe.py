from joinwatch.sandbox.pki import Authority
from tests.deploy.tools import helm_template, only, rendered

OPENSHIFT = "--api-versions=config.openshift.io/v1/ClusterVersion"


def config_map_rights(objects):
    return {
        (obj["metadata"].get("namespace"), *rule["resourceNames"], *rule["verbs"])
        for obj in objects
        for rule in obj.get("rules", ())
        if "configmaps" in rule["resources"]
    }


def probe_flags(objects):
    [container] = only(objects, "Deployment")["spec"]["template"]["spec"]["containers"]
    return [arg for arg in container["args"] if "kubelet" in arg]


def test_the_probe_is_opted_into_and_may_read_only_the_cas_config_map():
    off = rendered({}, flags=[OPENSHIFT])
    assert (probe_flags(off), config_map_rights(off)) == ([], set())
    on = rendered({"probeKubelets": {"enabled": True}}, flags=[OPENSHIFT])
    assert probe_flags(on) == ["--probe-kubelets"]
    assert config_map_rights(on) == {
        ("kube-system", "kube-root-ca.crt", "get"),
        ("openshift-config-managed", "csr-controller-ca", "get"),
    }


def test_a_given_ca_is_mounted_and_needs_no_right():
    pem = Authority().pem.decode()
    objects = rendered({"probeKubelets": {"enabled": True, "ca": pem}}, flags=[OPENSHIFT])
    assert probe_flags(objects)[1] == "--kubelet-ca=/etc/joinwatch/policy/kubelet-ca.pem"
    assert only(objects, "ConfigMap")["data"]["kubelet-ca.pem"] == pem
    assert not config_map_rights(objects)
    assert "PEM" in helm_template({"probeKubelets": {"enabled": True, "ca": "ca.crt"}}).stderr
