import os

import pytest

from tests.kernel import namespaces


@pytest.fixture(scope="session")
def kernel():
    """Skip where namespaces cannot be built. With TALM_REQUIRE_KERNEL=1, fail instead."""
    if obstacle := namespaces.find_obstacle():
        if os.environ.get("TALM_REQUIRE_KERNEL"):
            pytest.fail(obstacle, pytrace=False)
        pytest.skip(obstacle)
