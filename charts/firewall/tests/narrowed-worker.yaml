role: worker
talosVersion: v1.11
values:
  talosAPI: [198.51.100.0/24]
  rules:
    ingress: {tcp: [80, 443], from: [anywhere]}
    linstor: null
