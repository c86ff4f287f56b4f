# Written by `talm-py test --update`.
# Changes to the generic preset on cp-static, with Talos v1.11.
machine:
  features:
    hostDNS:
      forwardKubeDNSToHost: false
cluster:
  network:
    cni:
      name: none
  proxy:
    disabled: true
