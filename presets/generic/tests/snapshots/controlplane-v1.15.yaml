# Written by `talm-py test --update`.
# Changes to Talos's base config on cp-bond, with Talos v1.15.
machine:
  install:
    diskSelector:
      serial: SIM12SDA
    image: factory.talos.dev/metal-installer/376567988ad370138ad8b2698212367b8edcb69b5fd68c80be1f2ec7d603b4ba:v1.15.0-beta.1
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
---
apiVersion: v1alpha1
kind: KubeNetworkConfig
serviceSubnets:
  - 10.96.0.0/16
---
apiVersion: v1alpha1
kind: EtcdMemberConfig
advertisedSubnets:
  - 192.0.2.0/24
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
