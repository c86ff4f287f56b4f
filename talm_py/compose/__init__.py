"""The one pipeline from values and facts to a node's config, shared by every command.

`workspace` opens a project, `render` runs its templates, `layers` merges them and the patches over the base, and
`checks` validates the result. `node` does all of that for one node file, and `refresh` writes such a file anew.
"""
