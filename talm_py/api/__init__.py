"""The Talos gRPC client.

`client` has the calls, which `transport` sends over the connections that `dial` opens with `tls`; `wire` has their
messages, and `events` reads a node's events. `target` names a node, `talosconfig` holds credentials, and
`model` and `failures` are what calls return and raise. Those four do not load gRPC.
"""
