role: worker
talosVersion: v1.14
facts: worker-dhcp
