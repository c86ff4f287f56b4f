"""Make a project of what already exists: the configs of a cluster, or a talm project.

`run` has the steps. The project is built in a `stage`, and reaches the user's folder only once `proof` has shown
that it gives the same configs. `unknown` lets through what a newer Talos added, and `history` notes what an older
one left behind.
"""
