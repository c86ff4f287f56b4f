# The least that is valid, for each kind that needs anything, and for parts of v1alpha1.
# CERT, KEY and PKCS8 stand for PEM text that the tests make.
documents:
  BGPInstanceConfig: {name: fabric, localASN: 65001, neighbors: [{address: 192.0.2.1, peerASN: 65000}]}
  BlackholeRouteConfig: {name: 198.51.100.0/24}
  BondConfig: {name: bond0, links: [eth0, eth1], bondMode: active-backup}
  BridgeConfig: {name: br0, links: [eth2]}
  CRICustomizationConfig: {name: tuning, content: "[plugins]"}
  ContainerConfig: {name: web, image: "registry.example/web:1", mounts: [{tmpfs: {destination: /tmp}}]}
  DHCPv4Config: {name: eth0}
  DHCPv6Config: {name: eth0}
  DiscoveryServiceConfig: {name: second, endpoint: "https://discovery.example"}
  DummyLinkConfig: {name: dummy0}
  EtcFileConfig: {name: motd, contents: hello}
  EthernetConfig: {name: eth0}
  EventSinkConfig: {endpoint: "192.0.2.7:3247"}
  ExistingVolumeConfig: {name: old, discovery: {volumeSelector: {match: volume.partition_label == "old"}}}
  ExtensionServiceConfig: {name: nut, configFiles: [{content: a, mountPath: /etc/a}]}
  ExternalVolumeConfig: {name: shared, filesystemType: virtiofs, mount: {virtiofs: {tag: data}}}
  HCloudVIPConfig: {name: 192.0.2.101, link: eth0, apiToken: token}
  HTTPProbeConfig: {name: web, url: "https://example.com"}
  HostnameConfig: {auto: "off", hostname: node1}
  ImageVerificationConfig: {rules: [{image: docker.io/*, skip: true}]}
  KernelModuleConfig: {name: zfs}
  KmsgLogConfig: {name: remote, url: "tcp://192.0.2.7:514"}
  KubeAdmissionControlConfig: {name: EventRateLimit}
  KubeAuthorizerConfig: {name: hook, type: Webhook, webhook: {timeout: 3s}}
  KubeExternalManifestConfig: {name: cni, url: "https://example.com"}
  KubeInlineManifestConfig: {name: namespace, manifest: "kind: Namespace"}
  KubeStaticPodConfig: {name: nginx, pod: {kind: Pod}}
  LVMLogicalVolumeConfig: {name: lv, provisioning: {volumeGroup: vg, maxSize: 10GB}}
  LVMVolumeGroupConfig: {name: vg, provisioning: {volumeSelector: {match: disk.rotational}}}
  Layer2VIPConfig: {name: 192.0.2.100, link: eth0}
  LinkAliasConfig: {name: net0, selector: {match: link.driver == "e1000"}}
  LinkConfig: {name: eth0, addresses: [{address: 192.0.2.4/24}], routes: [{gateway: 192.0.2.1}]}
  NetworkRuleConfig:
    {name: kubelet, portSelector: {ports: [10250], protocol: tcp}, ingress: [{subnet: 192.0.2.0/24}]}
  PCIDriverRebindConfig: {name: "0000:04:00.0", targetDriver: vfio-pci}
  RAIDArrayConfig: {name: md0, level: raid1, provisioning: {volumeSelector: {match: disk.rotational}}}
  RawVolumeConfig: {name: raw, provisioning: {diskSelector: {match: "!system_disk"}, minSize: 1GB}}
  RegistryAuthConfig: {name: registry.example, username: me, password: secret}
  RegistryMirrorConfig: {name: docker.io, endpoints: [{url: "https://mirror.example"}]}
  RegistryTLSConfig: {name: registry.example, ca: CERT, clientIdentity: {cert: CERT, key: PKCS8}}
  RoutingRuleConfig: {name: "1000", table: "100"}
  SideroLinkConfig: {apiUrl: "https://omni.example"}
  StaticHostConfig: {name: 192.0.2.9, hostnames: [nas]}
  SwapVolumeConfig: {name: swap, provisioning: {diskSelector: {match: system_disk}, maxSize: 4GiB}}
  TCPProbeConfig: {name: proxy, endpoint: "192.0.2.7:3128"}
  TrustedRootsConfig: {name: corporate, certificates: CERT}
  UnattendedInstallConfig:
    {installer: {image: "registry.example/installer:v1"}, provisioning: {diskSelector: {match: "true"}}}
  UserVolumeConfig:
    name: data
    provisioning: {diskSelector: {match: disk.transport == "nvme"}, minSize: 10GB}
    encryption: {provider: luks2, keys: [{slot: 0, nodeID: {}}]}
  VLANConfig: {name: eth0.10, parent: eth0, vlanID: 10}
  VRFConfig: {name: blue, table: "10"}
  VethConfig: {name: veth0, peer: {name: veth1}}
  VolumeConfig: {name: EPHEMERAL}
  WatchdogTimerConfig: {device: /dev/watchdog0}
  WireguardConfig:
    name: wg0
    privateKey: &key AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=
    peers: [{publicKey: *key}]

legacy:
  machine.network.interfaces:
    - [{interface: eth0, addresses: [192.0.2.4/24], routes: [{network: 0.0.0.0/0, gateway: 192.0.2.1}]}]
    - [{interface: eth0, vlans: [{vlanId: 10, addresses: [198.51.100.4/24]}]}]
    - [{interface: bond0, bond: {mode: 802.3ad, miimon: 100, interfaces: [eth0, eth1]}}, {interface: eth1}]
    - [{interface: bond0, bond: {mode: active-backup, interfaces: [eth0]}}]
    - [{interface: br0, bridge: {interfaces: [eth0]}}, {interface: eth0}]
    - [{interface: wg0, wireguard: {privateKey: *key, peers: [{publicKey: *key}]}}]
    - [{deviceSelector: {physical: true}, dhcp: true}]
  machine.network.kubespan: [{enabled: true}]
  machine.install: [{diskSelector: {model: WD*}}, {extensions: [{image: a}]}]
  machine.disks: [[{device: /dev/sdb, partitions: [{size: 1GB, mountpoint: /var/a}, {mountpoint: /var/b}]}]]
  machine.systemDiskEncryption: [{state: {provider: luks2, keys: [{slot: 0, nodeID: {}}]}}]
  machine.logging: [{destinations: [{endpoint: "udp://192.0.2.7:514", format: json_lines}]}]
  machine.features: [{kubernetesTalosAPIAccess: {enabled: true}}, {hostDNS: {enabled: true}}]
  machine.kubelet: [{}]
  cluster.network.cni: [{name: none}, {name: flannel}, {name: custom, urls: ["https://example.com/cni.yaml"]}]
  cluster.apiServer: [{authorizationConfig: [{type: Node, name: node}]}]
  cluster.externalCloudProvider: [{enabled: true}]
  cluster.inlineManifests: [[{name: a, contents: "kind: Namespace"}]]
  cluster.discovery: [{enabled: true}]
  cluster.etcd: [{}]

# Values, good and bad, for random patches: by type, then for text by the field's name.
types:
  bool: [true, false, true, false, true, false, yes, "off", "true", 1]
  int: [0, 1, 1, 2, 10, 23, 24, 100, 100, 200, 1279, 1500, 4094, 4095, 65536, -1, 0o644, 1500.7, "80"]
  duration: [0s, 1s, 9s, 10s, 90s, 1.5h, -1s, 500ms, "0", 30, 1d]
  base64: [YWJj, YWJj, "", YWI=, YWI, "******"]
  url:
    [ "https://example.com", "https://example.com:6443", "http://[2001:db8::1]:80", "grpc://example.com:8090",
      "tcp://192.0.2.7:514", "udp://192.0.2.7", "https://example.com/a?b=c", "tcp://192.0.2.7:514/x",
      "https://example.com:0", "https://example.com:70000", "https://2001:db8::1:6443", "tcp://:514",
      "example.com:6443", "192.0.2.10:6443", "https:", "/path", "https://a b", "" ]
  ip: [192.0.2.1, 192.0.2.2, "2001:DB8::1", "fe80::1%eth0", 0.0.0.0, "::", "", 192.0.2.1/24, 192.0.02.1]
  prefix:
    [ 192.0.2.0/24, 192.0.2.4/24, 10.0.0.0/8, 10.96.0.0/12, 10.1.0.0/16, 10.0.0.0/30, "2001:db8::/56",
      "2001:db8::/108", 0.0.0.0/0, "::/0", "", 192.0.2.4, 192.0.2.0/33 ]
  ipport: ["192.0.2.1:51820", "[2001:db8::1]:51820", "", "example.com:51820", 192.0.2.1]
  hexbytes: ["02:00:5E:00:53:01", "0003", "", "0:1", zz]
  portrange: [80, 443, 80-90, 85-95, 90-80, 443-443, 0, "80", 70000]
  bytesize: [1GB, 10GiB, 1 TB, 512, 0, "", -1GB, 50%, big]
  size: [1GB, 20GiB, 1 TB, 50%, 100%, 0, "", -1GB, -10%, 101%]
  disksize: [1GB, 1GiB, 0, 512, big]
  sizematcher: [">= 100GB", "<1TB", 4GB, "== 1GiB", big]
  string: [a, b, some text, "", 1.10, true, /var/lib/x]
  any: [1, 0, a, "", true, false, 1.5, [a], [], {a: 1}, {}]
texts:
  name interface parent link links interfaces master primary containers bgpInstance vrf:
    [ eth0, eth1, bond0, data, web, fabric, STATE, EPHEMERAL, IMAGECACHE, ETCD, 192.0.2.100, 192.0.2.0/24,
      "100", "32766", net%d, "%s", Upper_Case, a b, a.b, ../x, ssl/x, hosts, customization, none, custom, flannel,
      a-name-that-is-longer-than-34-letters, "", " " ]
  ? addresses cidr network gateway source ip subnet validSubnets advertisedSubnets listenSubnets allowedIPs
    endpoints excludeAdvertisedNetworks nameservers servers podSubnets serviceSubnets arpIPTarget
  :
    [ 192.0.2.4/24, 192.0.2.0/24, 192.0.2.1, 192.0.2.1, "2001:db8::/64", "2001:db8::1", "!192.0.2.0/24",
      "fe80::1%eth0", 192.0.2.0/024, 192.0.2.0/33, example.com, /abs, "" ]
  endpoint urls manifests:
    [ "https://example.com", "https://example.com/", "https://example.com/a.yaml", "example.com:443",
      "192.0.2.1:51820", "[2001:db8::1]:51820", "2001:db8::1:51820", ":80", "https://example.com:0", example.com,
      "https://example.com#a", "" ]
  hostname dnsDomain:
    [ node1, node1.example.com, cluster.local., a_b, .example, a..b, a b, "",
      a123456789b123456789c123456789d123456789e123456789f123456789g123 ]
  privateKey publicKey presharedKey clusterSecret: [*key, *key, KEY, YWJj, not base64, ""]
  ca cert key acceptedCAs: [CERT, KEY, PKCS8, "-----BEGIN CERTIFICATE-----\nYWJj\n-----END CERTIFICATE-----\n", a, ""]
  image:
    [ "registry.example/a:v1.34.1", nginx, docker.io/*, "*", Upper/Case, "a/b:c:d", "localhost:5000/ab", "",
      "registry.example/ab@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef", "a/b@c" ]
  type: [controlplane, worker, init, join, unknown, ssd, nvme, Node, RBAC, Webhook, ""]
  mode: [802.3ad, active-backup, balance-rr, balance-tlb, nftables, ipvs, host, none, other, ""]
  xmitHashPolicy lacpRate arpValidate arpAllTargets primaryReselect failOverMac adSelect:
    [layer3+4, fast, slow, none, active, filter, all, any, better, follow, count, FAST]
  format nodeAddressSortAlgorithm profile: [json_lines, v1, V2, v3, privileged, ""]
  allowedRoles: ["os:admin", "os:reader", "os:operator", "os:meta:writer", admin]
  options networks add drop environment: [ro, rw, addresses, NET_ADMIN, CAP_CHOWN, ALL, A=b, other]
  destination paths: [/a, /b, relative, ""]
  cpu memory: [500m, 0m, "2", 1GiB, lots]
  nodeLabels labels nodeAnnotations annotations nodeTaints taints:
    [a, "", NoSchedule, "a:NoExecute", ":NoSchedule", "a:b", "a b:NoSchedule", -a, true]
keys:
  [ a, b, example.com/c, cpu, memory, port, kind, authorization-mode, oidc-client-id, talos.dev/owned-labels,
    a/b/c, Example.com/a, 1st, a b, process, hostname, "" ]
