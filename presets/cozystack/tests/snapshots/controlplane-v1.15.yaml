# Written by `talm-py test --update`.
# Changes to Talos's base config on cp-bond, with Talos v1.15.
apiVersion: v1alpha1
kind: DiscoveryServiceConfig
name: default
$patch: delete
---
apiVersion: v1alpha1
kind: KubeFlannelCNIConfig
$patch: delete
---
machine:
  certSANs:
    - 127.0.0.1
  install:
    diskSelector:
      serial: SIM12SDA
    image: factory.talos.dev/metal-installer/98442b5bb4e8d050f30978ce3e6ec22e7bf534d57cafcd51313235128057e612:v1.15.0-beta.1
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
hostname: cp-bond
auto:
  $patch: delete
---
apiVersion: v1alpha1
kind: KubeNodeConfig
nodeIP:
  validSubnets:
    - 192.0.2.0/24
labels:
  node.kubernetes.io/exclude-from-external-load-balancers:
    $patch: delete
taints:
  $patch: delete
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
kind: KubeAPIServerConfig
certExtraSANs:
  - 127.0.0.1
---
apiVersion: v1alpha1
kind: KubeControllerManagerConfig
extraArgs:
  bind-address: 0.0.0.0
  allocate-node-cidrs: "true"
  cluster-cidr: 10.244.0.0/16
---
apiVersion: v1alpha1
kind: KubeSchedulerConfig
extraArgs:
  bind-address: 0.0.0.0
---
apiVersion: v1alpha1
kind: KubeProxyConfig
enabled: false
---
apiVersion: v1alpha1
kind: EtcdMemberConfig
extraArgs:
  quota-backend-bytes: "8589934592"
advertisedSubnets:
  - 192.0.2.0/24
---
apiVersion: v1alpha1
kind: RegistryMirrorConfig
name: docker.io
endpoints:
  - url: https://mirror.gcr.io
---
apiVersion: v1alpha1
kind: BondConfig
name: bond0
links:
  - eno1
  - eno2
bondMode: active-backup
miimon: 100
mtu: 1500
---
apiVersion: v1alpha1
kind: VLANConfig
name: bond0.100
vlanID: 100
parent: bond0
mtu: 1500
addresses:
  - address: 192.0.2.12/24
routes:
  - gateway: 192.0.2.1
---
apiVersion: v1alpha1
kind: Layer2VIPConfig
name: 192.0.2.100
link: bond0.100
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
