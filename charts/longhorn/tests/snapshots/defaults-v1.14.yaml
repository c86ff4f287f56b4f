# Written by `talm-py test --update`.
# Changes to the generic preset on worker-static, with Talos v1.14.
# extension: siderolabs/iscsi-tools
# extension: siderolabs/util-linux-tools
apiVersion: v1alpha1
kind: UserVolumeConfig
name: longhorn
volumeType: directory
