"""The reasons to refuse a change: a composed config, held against a node's facts. None of them dials.

`before_apply` lists the gates of an apply, and `offline` those that recorded facts are enough for. `model` has
what they look at and what they find; the other modules hold one subject each.
"""
