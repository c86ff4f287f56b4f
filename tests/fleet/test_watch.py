import asyncio

import pytest

from talm_py.fleet import watch
from talm_py.sim import lab as labs
from tests.sim import support


def test_a_look_that_loses_a_reply_and_then_runs_out_gives_up_with_an_error(lab):
    """grpclib ends a broken call by cancelling its task, which a timeout around it took for a Ctrl-C."""
    node = lab.add(support.fixture("single-nic"), config=support.config())
    node.inject(labs.Fault.DROP_REPLY, on="Version")

    async def probe(connected):
        await connected.version()
        await asyncio.Event().wait()

    with pytest.raises(watch.GaveUpError, match="gave up after 600ms"):
        asyncio.run(watch.wait_until([support.aim(node)], probe, 0.6))
