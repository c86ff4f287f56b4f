version: v1alpha1
debug: false
persist: true
machine:
  type: worker
  token: SECRET.trustdinfo.token
  ca:
    crt: SECRET.certs.os.crt
    key: ""
  certSANs: []
  kubelet:
    image: ghcr.io/siderolabs/kubelet:v1.35.4
    defaultRuntimeSeccompProfileEnabled: true
    nodeIP:
      validSubnets:
        - 10.10.0.0/16
    disableManifestsDirectory: true
  network: {}
  install:
    disk: /dev/sda
    image: factory.talos.dev/metal-installer/376567988ad370138ad8b2698212367b8edcb69b5fd68c80be1f2ec7d603b4ba:v1.12.11
    wipe: false
    grubUseUKICmdline: true
  time:
    servers:
      - ntp.example.com
  features:
    diskQuotaSupport: true
    kubePrism:
      enabled: true
      port: 7445
    hostDNS:
      enabled: true
      forwardKubeDNSToHost: true
  nodeLabels:
    example.com/name: w1
cluster:
  id: SECRET.cluster.id
  secret: SECRET.cluster.secret
  controlPlane:
    endpoint: https://10.10.0.100:6443
  clusterName: lab
  network:
    dnsDomain: cluster.local
    podSubnets:
      - 10.244.0.0/16
    serviceSubnets:
      - 10.96.0.0/16
  token: SECRET.secrets.bootstraptoken
  ca:
    crt: SECRET.certs.k8s.crt
    key: ""
  discovery:
    enabled: true
    registries:
      kubernetes:
        disabled: true
      service: {}
---
apiVersion: v1alpha1
kind: HostnameConfig
hostname: n1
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
miimon: 100
updelay: 200
downdelay: 200
xmitHashPolicy: layer3+4
lacpRate: fast
mtu: 1500
---
apiVersion: v1alpha1
kind: VLANConfig
name: bond0.10
vlanID: 10
parent: bond0
mtu: 1500
addresses:
  - address: 10.10.0.3/16
routes:
  - gateway: 10.10.0.1
---
apiVersion: v1alpha1
kind: VLANConfig
name: bond0.20
vlanID: 20
parent: bond0
mtu: 1500
addresses:
  - address: 10.20.0.3/16
---
apiVersion: v1alpha1
kind: UserVolumeConfig
name: data
provisioning:
  diskSelector:
    match: 'disk.wwid == "naa.1sdb"'
  minSize: 100MiB
---
apiVersion: v1alpha1
kind: RegistryAuthConfig
name: registry.example.com
username: robot
password: SECRET.registry.password
