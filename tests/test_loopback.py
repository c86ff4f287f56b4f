"""The guard against dialling, tried on a stand-in for a socket."""

import socket
import types

import pytest

from tests import loopback


def test_only_loopback_gets_through():
    dialled, stand_in = [], types.SimpleNamespace(family=socket.AF_INET)
    connect = loopback.guarded(lambda _, address: dialled.append(address[0]))
    connect(stand_in, ("127.0.6.1", 1))
    for host in ("192.0.2.100", "example.com"):
        with pytest.raises(PermissionError):
            connect(stand_in, (host, 6443))
        assert loopback.strays.pop() == (host, 6443)
    assert dialled == ["127.0.6.1"]
