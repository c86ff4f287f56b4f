role: controlplane
talosVersion: v1.15
facts: cp-bond
values:
  floatingIP: 192.0.2.100
