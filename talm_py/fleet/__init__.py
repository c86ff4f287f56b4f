"""Changing nodes in turn, without losing one or etcd's quorum."""
