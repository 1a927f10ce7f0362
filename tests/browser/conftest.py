import pytest
import yaml


@pytest.fixture
def east_and_west(control_plane, proxy, tmp_path):
    """Settings that watch one control plane twice: as `east` behind the proxy, and as `west`."""
    files = proxy.write_kubeconfig(context="east"), control_plane.write_kubeconfig(context="west")
    merged, second = (yaml.safe_load(file.read_text()) for file in files)
    for section in ("clusters", "users", "contexts"):
        merged[section] += second[section]
    (tmp_path / "both").write_text(yaml.safe_dump(merged))
    return {"kubeconfig": tmp_path / "both", "contexts": ("east", "west")}
