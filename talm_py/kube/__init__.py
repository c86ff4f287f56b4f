"""The Kubernetes client, over lightkube.

    kubeconfig   whom to dial, and as whom
    client       one connection: objects as plain data, a deadline on every call
    applying     objects of any kind, server-side and in order
    nodes        cordons and evictions
    model        kinds and errors

`client` is slow to import, so import it where it is used. `fleet.kubernetes` opens a connection for a project.
"""
