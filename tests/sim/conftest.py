import pytest

from talm_py.sim import lab as labs


@pytest.fixture
def lab():
    with labs.running(pace=0.005) as running:
        yield running
