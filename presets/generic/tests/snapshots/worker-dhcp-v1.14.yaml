# Written by `talm-py test --update`.
# Changes to Talos's base config on worker-dhcp, with Talos v1.14.
machine:
  install:
    diskSelector:
      serial: SIM22SDA
    image: factory.talos.dev/metal-installer/376567988ad370138ad8b2698212367b8edcb69b5fd68c80be1f2ec7d603b4ba:v1.14.0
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
kind: KubeNetworkConfig
serviceSubnets:
  - 10.96.0.0/16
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
