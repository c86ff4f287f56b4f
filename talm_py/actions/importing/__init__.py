"""Make a project of what already exists: the configs of a cluster, or a talm project."""
