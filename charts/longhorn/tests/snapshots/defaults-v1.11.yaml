# Written by `talm-py test --update`.
# Changes to the generic preset on worker-static, with Talos v1.11.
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
