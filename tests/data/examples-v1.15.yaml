# Every kind that v1.15 brought, and its new fields of older kinds, as one patch for a control plane.
{apiVersion: v1alpha1, kind: MacVLANConfig, name: mv0, parent: eth0, mode: vepa, addresses: [{address: 198.51.100.4/24, scope: link}]}
---
{apiVersion: v1alpha1, kind: VXLANConfig, name: vx42, id: 42, parent: eth0, group: 239.1.1.42, port: 8472, learning: false}
---
{apiVersion: v1alpha1, kind: NetworkLinkIngressConfig, name: eth0, destinationAddresses: [192.0.2.0/24, "2001:db8::/64"]}
---
{apiVersion: v1alpha1, kind: BondConfig, name: bond0, links: [eth1, eth2], bondMode: active-backup, primary: eth1, primaryReselect: better}
---
{apiVersion: v1alpha1, kind: EthernetConfig, name: eth1, flowControl: {rx: true, autoneg: false}}
---
{apiVersion: v1alpha1, kind: StaticEndpointsConfig, addresses: [192.0.2.11], hostnames: [cp.example.com]}
---
{apiVersion: v1alpha1, kind: DiskSMARTConfig, interval: 2h}
---
{apiVersion: v1alpha1, kind: FilesystemTrimConfig, chunkSize: 1GiB, chunkDelay: 1s, minLength: 1MiB}
---
{apiVersion: v1alpha1, kind: SeccompProfileConfig, name: log.json, profile: {defaultAction: SCMP_ACT_LOG}}
---
{apiVersion: v1alpha1, kind: EtcdCAConfig, acceptedCAs: [CERT]}
---
{apiVersion: v1alpha1, kind: EtcdMemberConfig, advertisedSubnets: [192.0.2.0/24, "!192.0.2.1"], extraArgs: {election-timeout: 5000}}
---
{apiVersion: v1alpha1, kind: CPUScalingConfig, name: fast, selector: {match: 'cpu.driver == "amd-pstate"'}, governor: performance}
---
apiVersion: v1alpha1
kind: CPUPartitionConfig
init: {cpus: 0}
system: {cpus: 0-1}
podruntime: {cpus: 0-1}
kubepods: {cpus: "2-3,8"}
taloscontainers: {cpus: 1}
virtualMachines: {cpus: 4-7, slices: [{name: db, cpus: 6-7, exclusive: true}]}
---
{apiVersion: v1alpha1, kind: WorkloadResourceConfig, kubepods: {memory: {limit: 60%}}, virtualMachines: {memory: {limit: 40%}}}
---
apiVersion: v1alpha1
kind: KubeAuthenticationWebhookConfig
version: v1
kubeconfig: |
  clusters: [{name: hook, cluster: {server: "https://hook.example.com"}}]
  users: [{name: api, user: {token: hidden-webhook-token}}]
  contexts: [{name: hook, context: {cluster: hook, user: api}}]
  current-context: hook
---
apiVersion: v1alpha1
kind: KubeCredentialProviderConfig
configuration: {providers: []}
configFiles: [{name: cloud.json, content: hidden-provider-file}]
---
{apiVersion: v1alpha1, kind: UserVolumeConfig, name: disks, volumeType: directory, mount: {owner: 107, mode: 0o2770, secure: false}}
---
{apiVersion: v1alpha1, kind: ExternalVolumeConfig, name: isos, filesystemType: nfs, mount: {nfs: {server: nas, path: /isos, version: 4.1}}}
---
{apiVersion: v1alpha1, kind: RawVolumeConfig, name: scratch, provisioning: {diskSelector: {match: "!system_disk"}, maxSize: 9GiB}}
---
{apiVersion: v1alpha1, kind: InlineDataVolumeConfig, name: site, files: {conf/site.ini: {mode: 0o600, contents: hidden-inline-file}}}
---
{apiVersion: v1alpha1, kind: StoragePoolConfig, name: pool_1, volume: {name: disks}}
---
{apiVersion: v1alpha1, kind: ContentLibraryConfig, name: media, backing: {volume: isos}}
---
apiVersion: v1alpha1
kind: VirtualMachineProfileConfig
name: old-hosts
machine: pc-q35-9.2
cpu: {mode: custom, model: Nehalem, features: [{name: vmx, policy: disable}]}
timers: {rtc: {tickPolicy: delay}}
---
apiVersion: v1alpha1
kind: VirtualMachineConfig
name: router
profile: old-hosts
powerState: running
cpu: {count: 4, limit: 2500m, topology: {sockets: 1, cores: 2, threads: 2, pinning: {vcpus: [{vcpu: 0, cpus: 4}]}}}
memory: {size: 2GiB, numa: {nodes: 0}}
firmware: {type: uefi, secureBoot: {enabled: true}}
disks:
  - {name: root, pool: pool_1, size: 8GiB, bootOrder: 1, provision: {blank: {}}}
  - {name: setup, type: cdrom, bootOrder: 2, provision: {fromImage: {library: media, file: setup.iso}}}
networking: {interfaces: [{name: wan, link: eth0, hardwareAddr: "02:00:5e:00:53:07"}]}
video: {vramMiB: 16}
guest: {cloudInit: {pool: pool_1, metaData: "instance-id: router", userData: hidden-user-data}}
---
{apiVersion: v1alpha1, kind: ContainerConfig, name: db, image: "db@sha256:0000000000000000000000000000000000000000000000000000000000000000"}
---
apiVersion: v1alpha1
kind: ContainerConfig
name: web
image: web@sha256:0000000000000000000000000000000000000000000000000000000000000000
mounts: [{volume: {name: site, destination: /etc/site}}]
devices: [{rawVolume: {name: scratch, destination: /dev/scratch}}]
security: {seccompProfile: {type: localhost, localhostProfile: log.json}, machinedAccess: true}
lifecycle:
  dependsOn: {containers: [db], network: [addresses]}
  healthCheck: {http: {port: 80, path: /up}, interval: 30s}
  restart: {policy: on-failure, maxRetries: 3, maxDelay: 1m}
