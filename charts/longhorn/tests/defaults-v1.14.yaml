role: worker
talosVersion: v1.14
