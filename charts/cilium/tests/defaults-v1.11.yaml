role: controlplane
talosVersion: v1.11
