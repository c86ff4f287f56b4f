# yaml-language-server: $schema=values.schema.json

# The Kubernetes API's URL, such as https://192.0.2.100:6443. Required.
endpoint: ""

# The cluster's name. Empty: the chart's name.
clusterName: ""

# The installer image.
image: ""

# An address that the control planes share, with no prefix length.
floatingIP: ""

# The link that holds floatingIP. Empty: the one in its subnet, else the one with the default route.
vipLink: ""

# More shared addresses, on any role: a list of {ip, link}.
vips: []

# The pod network: one subnet for each address family.
podSubnets:
  - 10.244.0.0/16

# The service network: one subnet for each address family.
serviceSubnets:
  - 10.96.0.0/16

# The subnets that the kubelet and etcd take their address from. Empty: the primary link's.
advertisedSubnets: []

# More names and addresses for the Talos and Kubernetes API certificates.
certSANs: []

# NTP servers. Empty: the default of Talos.
timeServers: []

# How the node's links are described.
network:
  # Pick NICs by `name`, `mac` or `busPath`.
  linkIdentity: name
  # Keep DHCP and router-advertised addresses dynamic, instead of writing them as fixed ones.
  keepDynamic: false
  # Keep the default routes of links other than the primary one.
  keepAllGateways: false
  # Carry over the node's running machine.network.interfaces, and write no discovered link.
  preserveExisting: false
  # From Talos v1.12: links that the node does not have yet. One replaces the discovered link of its name.
  #   - interface: bond0
  #     bond: {interfaces: [eno1, eno2], mode: 802.3ad, miimon: 100, updelay: 200, downdelay: 200}
  #     addresses: [192.0.2.4/24]
  #     routes: [{gateway: 192.0.2.1}]
  #     vlans: [{vlanId: 200, addresses: [198.51.100.4/24]}]
  extraLinks: []

# Registry host, or "*", to {endpoints: [URL, ...]}. A null removes an entry.
registryMirrors: {}

# Endpoint host to {ca: PEM text, insecureSkipVerify: true or false}.
registryTLS: {}

# More kernel modules: a list of {name, parameters}.
extraKernelModules: []

# More files: a list of {path, op, permissions, content}.
extraMachineFiles: []

# More sysctls.
extraSysctls: {}

# Fields of the kubelet's configuration (not flags), such as maxPods.
extraKubeletExtraArgs: {}

# Flags of kube-apiserver, without the dashes.
extraApiServerArgs: {}

# Flags of kube-controller-manager, without the dashes.
extraControllerManagerArgs: {}

# Flags of kube-scheduler, without the dashes.
extraSchedulerArgs: {}
