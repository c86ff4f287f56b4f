import functools
import os

import pytest

from talm_py.talos import bundle
from tests.packages import support


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Neither Helm nor talm-py sees the credentials or the proxy of whoever runs the tests."""
    for name in list(os.environ):
        if name.startswith(("HELM_", "XDG_", "DOCKER_")) or name.lower().endswith(("_proxy", "_ca_bundle")):
            monkeypatch.delenv(name)
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="module", autouse=True)
def _one_bundle():
    """Every `init` here gets the same secrets, as an RSA key takes a while."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bundle, "generate", functools.cache(bundle.generate))
        yield


@pytest.fixture
def site(tmp_path):
    return support.addon(tmp_path / "site")


@pytest.fixture
def web(tmp_path):
    with support.serve(tmp_path / "web") as server:
        yield server
