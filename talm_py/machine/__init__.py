"""What a config does on a machine, in any shape and release. It does no I/O.

`model.resolve(config, facts)` is the way in. It follows the steps that Talos takes:

    declarations   what the config says, read alike from v1alpha1 and from documents
    names          which links its aliases, names and selectors stand for
    links          what Talos then asks of the kernel for each link
    link_status,   what the kernel makes of that, as the resources that a node reports
    addressing
    routing,       where a packet then goes, and who may send one
    firewall
    host, disks    the hostname and resolvers; the disks and the installer

`facts` and `state` read what a node reports, `change` sets a new config against a running one, and
`lint` warns of what will not work.
"""
