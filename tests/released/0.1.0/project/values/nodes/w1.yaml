disks:
  - {match: {serial: S1sdb}, role: userVolume, name: data}
