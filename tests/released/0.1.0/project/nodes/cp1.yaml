# Rack 4.
# talm: nodes=["10.10.0.2"], endpoints=["10.10.0.2"], templates=["templates/controlplane.yaml"]
# talm-py: generated from the templates and the node's facts; digest 5797e089eac587eb
machine:
  type: controlplane
  kubelet:
    nodeIP:
      validSubnets:
        - 10.10.0.0/16
  install:
    # -- Discovered disks:
    #   /dev/sda: sata, EXAMPLE SSD, serial S0sda, wwid naa.0sda
    #   /dev/sdb: sata, EXAMPLE SSD, serial S0sdb, wwid naa.0sdb
    #   /dev/sdc: sata, EXAMPLE SSD, serial S0sdc, wwid naa.0sdc
    disk: /dev/sda
    image: factory.talos.dev/metal-installer/376567988ad370138ad8b2698212367b8edcb69b5fd68c80be1f2ec7d603b4ba:v1.12.11
cluster:
  clusterName: lab
  controlPlane:
    endpoint: https://10.10.0.100:6443
  network:
    podSubnets:
      - 10.244.0.0/16
    serviceSubnets:
      - 10.96.0.0/16
  etcd:
    advertisedSubnets:
      - 10.10.0.0/16
---
# -- Discovered interfaces:
#   eno0: 02:00:5e:00:00:00, 0000:02:00.0, ixgbe
#   eno1: 02:00:5e:01:00:00, 0000:04:00.0, ixgbe
apiVersion: v1alpha1
kind: HostnameConfig
hostname: n0
---
apiVersion: v1alpha1
kind: ResolverConfig
nameservers:
  - address: 192.0.2.53
---
apiVersion: v1alpha1
kind: BondConfig
name: bond0
links:
  - eno0
  - eno1
bondMode: 802.3ad
xmitHashPolicy: layer3+4
lacpRate: fast
miimon: 100
updelay: 200
downdelay: 200
mtu: 1500
---
apiVersion: v1alpha1
kind: VLANConfig
name: bond0.10
vlanID: 10
parent: bond0
addresses:
  - address: 10.10.0.2/16
routes:
  - gateway: 10.10.0.1
mtu: 1500
---
apiVersion: v1alpha1
kind: VLANConfig
name: bond0.20
vlanID: 20
parent: bond0
addresses:
  - address: 10.20.0.2/16
mtu: 1500
---
apiVersion: v1alpha1
kind: Layer2VIPConfig
name: 10.10.0.100
link: bond0.10
---
# talm-py: your own patches go below this line and survive re-rendering
machine:
  sysctls:
    vm.swappiness: "1"
