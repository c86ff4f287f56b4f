role: controlplane
talosVersion: v1.14
