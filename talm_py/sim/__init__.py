"""Simulated Talos nodes on loopback, for the tests, `sim` and `demo`.

lab                  starts them
listener, server     take a call
service              answers it, with `applying`, `lifecycle`, `etcd`, `events` and `resources`
machine              holds the state of one node, with its `eventlog` and `pods`
sequences            takes it through installs, boots, upgrades and resets
cluster              holds what the nodes share
"""
