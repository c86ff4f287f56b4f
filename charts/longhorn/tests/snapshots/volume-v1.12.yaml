# Written by `talm-py test --update`.
# Changes to the generic preset on worker-static, with Talos v1.12.
# extension: siderolabs/iscsi-tools
# extension: siderolabs/util-linux-tools
machine:
  kubelet:
    extraMounts:
      - destination: /var/mnt/longhorn
        type: bind
        source: /var/mnt/longhorn
        options:
          - bind
          - rshared
          - rw
---
apiVersion: v1alpha1
kind: UserVolumeConfig
name: longhorn
provisioning:
  diskSelector:
    match: "!system_disk"
  minSize: 1GiB
  maxSize: 100GB
