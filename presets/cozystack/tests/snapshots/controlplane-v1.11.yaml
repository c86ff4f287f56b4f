# Written by `talm-py test --update`.
# Changes to Talos's base config on cp-bond, with Talos v1.11.
machine:
  certSANs:
    - 127.0.0.1
  kubelet:
    extraConfig:
      cpuManagerPolicy: static
      maxPods: 512
    nodeIP:
      validSubnets:
        - 192.0.2.0/24
  network:
    hostname: cp-bond
    interfaces:
      - interface: bond0
        bond:
          interfaces:
            - eno1
            - eno2
          mode: active-backup
          miimon: 100
        vlans:
          - addresses:
              - 192.0.2.12/24
            routes:
              - network: 0.0.0.0/0
                gateway: 192.0.2.1
            vlanId: 100
            mtu: 1500
            vip:
              ip: 192.0.2.100
        mtu: 1500
    nameservers:
      - 192.0.2.53
  install:
    diskSelector:
      serial: SIM12SDA
    image: ghcr.io/cozystack/cozystack/talos:v1.11.6
  files:
    - content: |
        [plugins]
          [plugins."io.containerd.grpc.v1.cri"]
            device_ownership_from_security_context = true
          [plugins."io.containerd.cri.v1.runtime"]
            device_ownership_from_security_context = true
      path: /etc/cri/conf.d/20-customization.part
      op: create
    - content: |
        backup {
          backup = 0
          archive = 0
        }
        devices {
           global_filter = [ "r|^/dev/drbd.*|", "r|^/dev/dm-.*|", "r|^/dev/zd.*|", "r|^/dev/loop.*|" ]
        }
      permissions: 0o644
      path: /etc/lvm/lvm.conf
      op: overwrite
  sysctls:
    net.ipv4.neigh.default.gc_thresh1: "4096"
    net.ipv4.neigh.default.gc_thresh2: "8192"
    net.ipv4.neigh.default.gc_thresh3: "16384"
    net.ipv4.tcp_orphan_retries: "3"
    net.ipv4.tcp_fin_timeout: "30"
    net.core.netdev_max_backlog: "5000"
    net.core.netdev_budget: "600"
    net.core.netdev_budget_usecs: "8000"
  registries:
    mirrors:
      docker.io:
        endpoints:
          - https://mirror.gcr.io
  kernel:
    modules:
      - name: openvswitch
      - name: drbd
        parameters:
          - usermode_helper=disabled
      - name: drbd_transport_tcp
      - name: zfs
      - name: spl
      - name: vfio_pci
      - name: vfio_iommu_type1
  nodeLabels:
    $patch: delete
cluster:
  network:
    cni:
      name: none
    dnsDomain: cozy.local
    serviceSubnets:
      - 10.96.0.0/16
  apiServer:
    certSANs:
      - 127.0.0.1
  controllerManager:
    extraArgs:
      bind-address: 0.0.0.0
      allocate-node-cidrs: "true"
      cluster-cidr: 10.244.0.0/16
  proxy:
    disabled: true
  scheduler:
    extraArgs:
      bind-address: 0.0.0.0
  discovery:
    enabled: false
  etcd:
    extraArgs:
      quota-backend-bytes: "8589934592"
    advertisedSubnets:
      - 192.0.2.0/24
  allowSchedulingOnControlPlanes: true
---
apiVersion: v1alpha1
kind: ExtensionServiceConfig
name: zfs-service
environment:
  - ZFS_EXPORT_TIMEOUT=0
