# Written by `talm-py test --update`.
# Changes to Talos's base config on cp-bond, with Talos v1.11.
machine:
  kubelet:
    nodeIP:
      validSubnets:
        - 192.0.2.0/24
  network:
    hostname: cp-bond
    interfaces:
      - interface: bond0
        bond:
          interfaces:
            - eno1
            - eno2
          mode: active-backup
          miimon: 100
        vlans:
          - addresses:
              - 192.0.2.12/24
            routes:
              - network: 0.0.0.0/0
                gateway: 192.0.2.1
            vlanId: 100
            mtu: 1500
            vip:
              ip: 192.0.2.100
        mtu: 1500
    nameservers:
      - 192.0.2.53
  install:
    diskSelector:
      serial: SIM12SDA
    image: factory.talos.dev/metal-installer/376567988ad370138ad8b2698212367b8edcb69b5fd68c80be1f2ec7d603b4ba:v1.11.6
cluster:
  network:
    serviceSubnets:
      - 10.96.0.0/16
  etcd:
    advertisedSubnets:
      - 192.0.2.0/24
