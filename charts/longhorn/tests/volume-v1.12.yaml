role: worker
talosVersion: v1.12
values:
  volume:
    diskSelector: "!system_disk"
    maxSize: 100GB
