"""`migrate`: move a project or one file to a newer contract, and prove that each node's settings stay the same."""
