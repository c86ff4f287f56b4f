"""Move in from talhelper or topf. `run` has the steps.

`talhelper` and `topf` each read their tool's folder into a `plan`: for each node, the pieces of its config in the
tool's order. `expected` merges those as the tool does. `inventory` and `scoping` turn them into values and patches,
`building` makes sure that those give the same, and `evidence` holds the result against what the tool really made.
"""
