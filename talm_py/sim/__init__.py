"""Simulated Talos nodes on loopback, for the tests, `sim` and `demo`.

`lab` starts them. A `listener` and a `server` take a call, `service` answers it, and `machine` and `cluster` hold
the state of one node and of etcd.
"""
