"""What every verb that reaches nodes shares.

    selection         chooses the nodes; `filters` is its --select
    dialling          works out how each is reached; `talosctl` reaches them through that program
    asking            asks many at once; `live`, `health`, `pods`, `quorum` and `software` are the usual questions
    survey            looks at every node before any is changed, and stops on a refusal
    etcd_data         does so before a bootstrap, and waits for the installs
    membership        tells which member of etcd is which node
    snapshots         writes and reads the files of etcd's backups
    rollout           changes them in turn; `guard` and `watch` check each before and after
    sequences         follows a reboot, an upgrade or a reset through the node's events
    kubernetes        connects to the cluster's Kubernetes; `draining` moves workloads off a node
    results, ui       what happened, and the way to tell and ask the user
    address_changes   keeps the project true when a node moves
    credentials       reads and saves the talosconfig and the kubeconfig; `certificates` finds those that expire

An offline run imports `selection`, `dialling`, `results` and `ui`, so those four load neither asyncio nor `api`.
"""
