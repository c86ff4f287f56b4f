role: worker
talosVersion: v1.11
