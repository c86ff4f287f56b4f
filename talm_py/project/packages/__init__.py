"""Charts on their way between projects.

`contents` holds a chart's files in memory. It comes from `folders`, `archives`, a Helm `repository` or an OCI
`registry`, which `sources` chooses between. `resolution` gathers all that a project needs, `lock` records it, and
`vendoring` plans the writes under charts/. Only `web` and its users import an HTTP library.
"""
