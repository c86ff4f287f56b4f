role: worker
talosVersion: v1.12
