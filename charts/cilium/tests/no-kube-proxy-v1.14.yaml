role: controlplane
talosVersion: v1.14
values:
  kubeProxyReplacement: true
  bpf: {masquerade: true}
