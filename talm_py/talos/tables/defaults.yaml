# What a release's generated config turns on, and a cluster that was upgraded to it does not have.
#
# `migrate` writes `keep` as patches/.../100-NAME.yaml where the `setting` of its comparison would leave the value
# `was` (unset, if that is not given). `take` tells the owner of a whole config how to turn it on. `role` limits it.
- name: no-disk-quota
  since: v1.5
  setting: machine.features.diskQuotaSupport
  title: XFS project quotas
  effect: The kubelet then measures ephemeral storage by quota.
  keep: |
    machine:
      features:
        diskQuotaSupport:
          $patch: delete

- name: no-kubeprism
  since: v1.6
  setting: kubePrism.port
  title: KubePrism
  effect: The node then reaches the API server through a load balancer of its own, on port 7445.
  keep: |
    machine:
      features:
        kubePrism:
          $patch: delete

- name: no-host-dns
  since: v1.7
  setting: hostDNS.enabled
  title: host DNS
  effect: The host then resolves names through a cache of its own.
  keep: |
    machine:
      features:
        hostDNS:
          enabled: false

- name: no-kube-dns-forwarding
  since: v1.8
  setting: hostDNS.forwardKubeDNSToHost
  title: the forwarding of CoreDNS to the host
  effect: The pods' queries then go through host DNS, which the CNI has to let them reach.
  keep: |
    machine:
      features:
        hostDNS:
          forwardKubeDNSToHost: false

- name: no-load-balancer-exclusion
  since: v1.8
  role: controlplane
  setting: node.labels.node.kubernetes.io/exclude-from-external-load-balancers
  title: the exclusion of control planes from load balancers
  effect: MetalLB and cloud load balancers then send them no traffic.
  keep: |
    machine:
      nodeLabels:
        node.kubernetes.io/exclude-from-external-load-balancers:
          $patch: delete

- name: no-uki-command-line
  since: v1.12
  setting: install.grubUseUKICmdline
  title: the image's own kernel command line
  effect: From the next upgrade, a node that boots with GRUB then has only the kernel arguments of its installer image.
  take: set `machine.install.grubUseUKICmdline` to true
  keep: |
    machine:
      install:
        grubUseUKICmdline: false

- name: uki-command-line
  since: v1.14
  setting: install.grubUseUKICmdline
  was: true
  title: the image's own kernel command line
  effect: Without it, a node that boots with GRUB gets a command line that the installer builds, from the next upgrade.
  keep: |
    machine:
      install:
        grubUseUKICmdline: true

- name: no-workload-isolation
  since: v1.14
  setting: SecurityProfileConfig.workloadIsolation
  title: workload isolation
  effect: >-
    It moves containerd, the kubelet and all pods into a sandbox, where in-tree iSCSI volumes do not work.
    Try it on one node first.
  take: "add a SecurityProfileConfig with `workloadIsolation: true`"
  keep: |
    apiVersion: v1alpha1
    kind: SecurityProfileConfig
    workloadIsolation: false

- name: no-filesystem-trim
  since: v1.14
  setting: FilesystemTrimConfig.interval
  title: the weekly trim of filesystems
  effect: It discards unused blocks, which helps SSDs and thin provisioning, and loads the disk meanwhile.
  take: "add a FilesystemTrimConfig with `interval: 168h`"
  keep: |
    apiVersion: v1alpha1
    kind: FilesystemTrimConfig
    $patch: delete

- name: no-secure-ephemeral-mount
  since: v1.14
  setting: volume.EPHEMERAL.mount.secure
  title: the secure mount of EPHEMERAL
  effect: It mounts /var with nosuid and nodev, so setuid programs and device files under it stop working.
  take: "set `mount.secure: true` in the VolumeConfig named EPHEMERAL"
  keep: |
    apiVersion: v1alpha1
    kind: VolumeConfig
    name: EPHEMERAL
    mount:
      secure: false

- name: no-anonymous-health-checks
  since: v1.14
  role: controlplane
  setting: apiServer.authentication.anonymous.enabled
  was: false
  title: anonymous access to the API server's health checks
  effect: Anyone who reaches it can then read /livez, /readyz and /healthz, and the kubelet probes it there.
  take: allow those paths in KubeAuthenticationConfig, and remove `startupProbes` from KubeAPIServerConfig
  keep: |
    # An `anonymous` section that is empty allows nothing. Setting a field here would replace all of `configuration`.
    apiVersion: v1alpha1
    kind: KubeAuthenticationConfig
    configuration:
      anonymous:
        enabled:
          $patch: delete
        conditions:
          $patch: delete
    ---
    # The probes are anonymous requests.
    apiVersion: v1alpha1
    kind: KubeAPIServerConfig
    startupProbes: false

- name: no-disk-health-monitoring
  since: v1.15
  setting: DiskSMARTConfig.interval
  title: SMART monitoring
  effect: It reads the health of each disk that is awake every 30 minutes, for `talosctl get smart`.
  take: add a DiskSMARTConfig
  keep: |
    apiVersion: v1alpha1
    kind: DiskSMARTConfig
    $patch: delete

- name: no-memory-reservation
  since: v1.15
  setting: WorkloadResourceConfig.reserved.memory
  title: a second reservation of memory for the host
  effect: Talos hands it to the kubelet as `systemReserved.memory`, which this cluster sets by itself.
  keep: |
    apiVersion: v1alpha1
    kind: WorkloadResourceConfig
    $patch: delete

- name: no-kubeprism-readiness-check
  since: v1.15
  setting: kubePrism.readinessCheck
  title: KubePrism's readiness check
  effect: >-
    KubePrism then uses only the API servers that answer on /readyz.
    Allow anonymous access to that path on every control plane first, or it finds none.
  take: "set `readinessCheck: true` in KubePrismConfig"
  keep: |
    apiVersion: v1alpha1
    kind: KubePrismConfig
    readinessCheck:
      $patch: delete

- name: no-trustd-key-usage-check
  since: v1.15
  role: worker
  setting: machine.features.trustdCheckExtKeyUsage
  title: the check of trustd's key usage
  effect: A worker then checks the extended key usage of trustd's certificate.
  take: set `machine.features.trustdCheckExtKeyUsage` to true
  keep: |
    machine:
      features:
        trustdCheckExtKeyUsage:
          $patch: delete
