"""From a node's facts to the links, disks and volumes that a chart lays out. It does no I/O.

- Reading a node: `profile` is what lasts of its facts, `record` writes that down, `baseline` keeps a running
  config out of it, and `unwritten` names what is left out.
- Links: `topology` chooses them, with `extra_links`, `vips` and `identity`; `plan` and `legacy` are the two shapes.
  `subnets` says where the node's own address lies.
- Disks: `disks`, `disk_roles` and `volumes`.
- `node` is all of this as templates see it.
"""
