# Written by `talm-py test --update`.
# Changes to the generic preset on cp-static, with Talos v1.11.
cluster:
  network:
    cni:
      name: none
