role: worker
talosVersion: v1.14
values:
  drivers: {open-lts: false, proprietary-production: true}
