"""`diff`: what would change on each node.

`comparison` compares two configs of one node. `against` takes the older one from a git revision, and the
`status` action takes it from the live node. `gaps` finds what that cannot see, and `risks` what to look at first.
`synced` compares the manifests that are in no config. `fresh` renders both sides anew, for `dependency update`.
"""
