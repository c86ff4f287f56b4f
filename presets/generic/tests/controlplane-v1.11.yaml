role: controlplane
talosVersion: v1.11
facts: cp-bond
values:
  floatingIP: 192.0.2.100
