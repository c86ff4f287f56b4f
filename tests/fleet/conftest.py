import pytest

from tests.fleet import support


@pytest.fixture
def cluster(new_project, lab):
    def make(*names, version="v1.12", **options):
        return support.Cluster(new_project(version), lab, names or ("cp1",), version, **options)

    return make
