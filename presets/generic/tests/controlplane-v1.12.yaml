role: controlplane
talosVersion: v1.12
facts: cp-bond
values:
  floatingIP: 192.0.2.100
