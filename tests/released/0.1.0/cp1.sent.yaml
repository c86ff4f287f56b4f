version: v1alpha1
debug: false
persist: true
machine:
  type: controlplane
  token: SECRET.trustdinfo.token
  ca:
    crt: SECRET.certs.os.crt
    key: SECRET.certs.os.key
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
  sysctls:
    vm.swappiness: "1"
  features:
    diskQuotaSupport: true
    kubePrism:
      enabled: true
      port: 7445
    hostDNS:
      enabled: true
      forwardKubeDNSToHost: true
  nodeLabels:
    node.kubernetes.io/exclude-from-external-load-balancers: ""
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
  secretboxEncryptionSecret: SECRET.secrets.secretboxencryptionsecret
  ca:
    crt: SECRET.certs.k8s.crt
    key: SECRET.certs.k8s.key
  aggregatorCA:
    crt: SECRET.certs.k8saggregator.crt
    key: SECRET.certs.k8saggregator.key
  serviceAccount:
    key: SECRET.certs.k8sserviceaccount.key
  apiServer:
    image: registry.k8s.io/kube-apiserver:v1.35.4
    admissionControl:
      - name: PodSecurity
        configuration:
          apiVersion: pod-security.admission.config.k8s.io/v1alpha1
          defaults:
            audit: restricted
            audit-version: latest
            enforce: baseline
            enforce-version: latest
            warn: restricted
            warn-version: latest
          exemptions:
            namespaces:
              - kube-system
            runtimeClasses: []
            usernames: []
          kind: PodSecurityConfiguration
    auditPolicy:
      apiVersion: audit.k8s.io/v1
      kind: Policy
      rules:
        - level: Metadata
  controllerManager:
    image: registry.k8s.io/kube-controller-manager:v1.35.4
  proxy:
    image: registry.k8s.io/kube-proxy:v1.35.4
  scheduler:
    image: registry.k8s.io/kube-scheduler:v1.35.4
  discovery:
    enabled: true
    registries:
      kubernetes:
        disabled: true
      service: {}
  etcd:
    ca:
      crt: SECRET.certs.etcd.crt
      key: SECRET.certs.etcd.key
    advertisedSubnets:
      - 10.10.0.0/16
---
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
  - address: 10.10.0.2/16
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
  - address: 10.20.0.2/16
---
apiVersion: v1alpha1
kind: Layer2VIPConfig
name: 10.10.0.100
link: bond0.10
---
apiVersion: v1alpha1
kind: RegistryAuthConfig
name: registry.example.com
username: robot
password: SECRET.registry.password
