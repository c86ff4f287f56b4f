node: 10.10.0.3
metadata:
  namespace: runtime
  type: Versions.runtime.talos.dev
  id: version
spec:
  version: v1.12.6
---
node: 10.10.0.3
metadata:
  namespace: network
  type: HostnameStatuses.net.talos.dev
  id: hostname
spec:
  hostname: n1
---
node: 10.10.0.3
metadata:
  namespace: network
  type: ResolverStatuses.net.talos.dev
  id: resolvers
spec:
  dnsServers:
    - 192.0.2.53
  searchDomains: []
---
node: 10.10.0.3
metadata:
  namespace: runtime
  type: Disks.block.talos.dev
  id: sda
spec:
  dev_path: /dev/sda
  size: 100000000000
  transport: sata
  model: EXAMPLE SSD
  serial: S1sda
  wwid: naa.1sda
---
node: 10.10.0.3
metadata:
  namespace: runtime
  type: Disks.block.talos.dev
  id: sdb
spec:
  dev_path: /dev/sdb
  size: 100000000000
  transport: sata
  model: EXAMPLE SSD
  serial: S1sdb
  wwid: naa.1sdb
---
node: 10.10.0.3
metadata:
  namespace: runtime
  type: Disks.block.talos.dev
  id: sdc
spec:
  dev_path: /dev/sdc
  size: 100000000000
  transport: sata
  model: EXAMPLE SSD
  serial: S1sdc
  wwid: naa.1sdc
---
node: 10.10.0.3
metadata:
  namespace: network
  type: LinkStatuses.net.talos.dev
  id: bond0
spec:
  index: 1
  type: ether
  mtu: 1500
  kind: bond
  bondMaster:
    mode: 802.3ad
    xmitHashPolicy: layer3+4
    lacpRate: fast
    miimon: 100
    updelay: 200
    downdelay: 200
---
node: 10.10.0.3
metadata:
  namespace: network
  type: LinkStatuses.net.talos.dev
  id: bond0.10
spec:
  index: 2
  type: ether
  mtu: 1500
  kind: vlan
  linkIndex: 1
  vlan:
    vlanID: 10
    vlanProtocol: 802.1q
---
node: 10.10.0.3
metadata:
  namespace: network
  type: AddressStatuses.net.talos.dev
  id: bond0.10/10.10.0.3/16
spec:
  address: 10.10.0.3/16
  linkName: bond0.10
  family: inet4
  scope: global
  flags: permanent
---
node: 10.10.0.3
metadata:
  namespace: network
  type: RouteStatuses.net.talos.dev
  id: bond0.10/inet4/10.10.0.1//1024
spec:
  family: inet4
  dst: ""
  gateway: 10.10.0.1
  outLinkName: bond0.10
  table: main
  priority: 1024
  type: unicast
  protocol: static
---
node: 10.10.0.3
metadata:
  namespace: network
  type: LinkStatuses.net.talos.dev
  id: bond0.20
spec:
  index: 3
  type: ether
  mtu: 1500
  kind: vlan
  linkIndex: 1
  vlan:
    vlanID: 20
    vlanProtocol: 802.1q
---
node: 10.10.0.3
metadata:
  namespace: network
  type: AddressStatuses.net.talos.dev
  id: bond0.20/10.20.0.3/16
spec:
  address: 10.20.0.3/16
  linkName: bond0.20
  family: inet4
  scope: global
  flags: permanent
---
node: 10.10.0.3
metadata:
  namespace: network
  type: LinkStatuses.net.talos.dev
  id: eno0
spec:
  index: 4
  type: ether
  mtu: 1500
  kind: ""
  hardwareAddr: 02:00:5e:00:00:01
  permanentAddr: 02:00:5e:00:00:01
  busPath: "0000:02:00.0"
  driver: ixgbe
  masterIndex: 1
  slaveKind: bond
---
node: 10.10.0.3
metadata:
  namespace: network
  type: LinkStatuses.net.talos.dev
  id: eno1
spec:
  index: 5
  type: ether
  mtu: 1500
  kind: ""
  hardwareAddr: 02:00:5e:01:00:01
  permanentAddr: 02:00:5e:01:00:01
  busPath: "0000:04:00.0"
  driver: ixgbe
  masterIndex: 1
  slaveKind: bond
