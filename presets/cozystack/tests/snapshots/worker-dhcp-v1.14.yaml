# Written by `talm-py test --update`.
# Changes to Talos's base config on worker-dhcp, with Talos v1.14.
machine:
  certSANs:
    - 127.0.0.1
  install:
    diskSelector:
      serial: SIM22SDA
    image: ghcr.io/cozystack/cozystack/talos:v1.14.2
  sysctls:
    net.ipv4.neigh.default.gc_thresh1: "4096"
    net.ipv4.neigh.default.gc_thresh2: "8192"
    net.ipv4.neigh.default.gc_thresh3: "16384"
    net.ipv4.tcp_orphan_retries: "3"
    net.ipv4.tcp_fin_timeout: "30"
    net.core.netdev_max_backlog: "5000"
    net.core.netdev_budget: "600"
    net.core.netdev_budget_usecs: "8000"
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
---
apiVersion: v1alpha1
kind: ResolverConfig
nameservers:
  - address: 192.0.2.53
---
apiVersion: v1alpha1
kind: HostnameConfig
hostname: worker-dhcp
auto:
  $patch: delete
---
apiVersion: v1alpha1
kind: KubeNodeConfig
nodeIP:
  validSubnets:
    - 192.0.2.0/24
---
apiVersion: v1alpha1
kind: KubeletConfig
config:
  cpuManagerPolicy: static
  maxPods: 512
---
apiVersion: v1alpha1
kind: KubeNetworkConfig
dnsDomain: cozy.local
serviceSubnets:
  - 10.96.0.0/16
---
apiVersion: v1alpha1
kind: RegistryMirrorConfig
name: docker.io
endpoints:
  - url: https://mirror.gcr.io
---
apiVersion: v1alpha1
kind: LinkConfig
name: eth0
mtu: 1500
addresses:
  - address: 192.0.2.22/24
routes:
  - gateway: 192.0.2.1
---
apiVersion: v1alpha1
kind: LinkConfig
name: eth1
mtu: 1500
---
apiVersion: v1alpha1
kind: CRICustomizationConfig
name: cozystack
content: |
  [plugins]
    [plugins."io.containerd.grpc.v1.cri"]
      device_ownership_from_security_context = true
    [plugins."io.containerd.cri.v1.runtime"]
      device_ownership_from_security_context = true
---
apiVersion: v1alpha1
kind: EtcFileConfig
name: cozystack/lvm/lvm.conf
mode: 0o644
contents: |
  backup {
    backup = 0
    archive = 0
  }
  devices {
     global_filter = [ "r|^/dev/drbd.*|", "r|^/dev/dm-.*|", "r|^/dev/zd.*|", "r|^/dev/loop.*|" ]
  }
---
apiVersion: v1alpha1
kind: EnvironmentConfig
variables:
  LVM_SYSTEM_DIR: /etc/cozystack/lvm
---
apiVersion: v1alpha1
kind: ExtensionServiceConfig
name: zfs-service
environment:
  - ZFS_EXPORT_TIMEOUT=0
