role: controlplane
talosVersion: v1.11
values:
  kubeProxyReplacement: true
  bpf: {masquerade: true}
