# Written by `talm-py test --update`.
# Changes to the generic preset on cp-static, with Talos v1.14.
apiVersion: v1alpha1
kind: NetworkDefaultActionConfig
ingress: block
---
apiVersion: v1alpha1
kind: NetworkRuleConfig
name: talos-api
portSelector:
  ports:
    - 50000
  protocol: tcp
ingress:
  - subnet: 0.0.0.0/0
  - subnet: "::/0"
  - subnet: 192.0.2.0/24
  - subnet: 10.244.0.0/16
---
apiVersion: v1alpha1
kind: NetworkRuleConfig
name: kubelet
portSelector:
  ports:
    - 10250
  protocol: tcp
ingress:
  - subnet: 192.0.2.0/24
  - subnet: 10.244.0.0/16
---
apiVersion: v1alpha1
kind: NetworkRuleConfig
name: kubernetes-api
portSelector:
  ports:
    - 6443
  protocol: tcp
ingress:
  - subnet: 0.0.0.0/0
  - subnet: "::/0"
  - subnet: 192.0.2.0/24
  - subnet: 10.244.0.0/16
---
apiVersion: v1alpha1
kind: NetworkRuleConfig
name: trustd
portSelector:
  ports:
    - 50001
  protocol: tcp
ingress:
  - subnet: 192.0.2.0/24
  - subnet: 10.244.0.0/16
---
apiVersion: v1alpha1
kind: NetworkRuleConfig
name: etcd
portSelector:
  ports:
    - 2379-2380
  protocol: tcp
ingress:
  - subnet: 192.0.2.12/32
  - subnet: 192.0.2.11/32
---
apiVersion: v1alpha1
kind: NetworkRuleConfig
name: cilium-tcp
portSelector:
  ports:
    - 4240
    - 4244
    - 4250
  protocol: tcp
ingress:
  - subnet: 192.0.2.0/24
  - subnet: 10.244.0.0/16
---
apiVersion: v1alpha1
kind: NetworkRuleConfig
name: cilium-udp
portSelector:
  ports:
    - 6081
    - 8472
    - 51871
  protocol: udp
ingress:
  - subnet: 192.0.2.0/24
  - subnet: 10.244.0.0/16
---
apiVersion: v1alpha1
kind: NetworkRuleConfig
name: dhcp-udp
portSelector:
  ports:
    - 68
    - 546
  protocol: udp
ingress:
  - subnet: 0.0.0.0/0
  - subnet: "::/0"
---
apiVersion: v1alpha1
kind: NetworkRuleConfig
name: flannel-udp
portSelector:
  ports:
    - 4789
  protocol: udp
ingress:
  - subnet: 192.0.2.0/24
  - subnet: 10.244.0.0/16
---
apiVersion: v1alpha1
kind: NetworkRuleConfig
name: kube-ovn-tcp
portSelector:
  ports:
    - 6641-6644
  protocol: tcp
ingress:
  - subnet: 192.0.2.0/24
  - subnet: 10.244.0.0/16
---
apiVersion: v1alpha1
kind: NetworkRuleConfig
name: kube-ovn-udp
portSelector:
  ports:
    - 6081
  protocol: udp
ingress:
  - subnet: 192.0.2.0/24
  - subnet: 10.244.0.0/16
---
apiVersion: v1alpha1
kind: NetworkRuleConfig
name: kubespan-udp
portSelector:
  ports:
    - 51820
  protocol: udp
ingress:
  - subnet: 0.0.0.0/0
  - subnet: "::/0"
---
apiVersion: v1alpha1
kind: NetworkRuleConfig
name: linstor-tcp
portSelector:
  ports:
    - 3366-3367
    - 7000-7999
  protocol: tcp
ingress:
  - subnet: 192.0.2.0/24
  - subnet: 10.244.0.0/16
---
apiVersion: v1alpha1
kind: NetworkRuleConfig
name: metallb-tcp
portSelector:
  ports:
    - 7946
  protocol: tcp
ingress:
  - subnet: 192.0.2.0/24
  - subnet: 10.244.0.0/16
---
apiVersion: v1alpha1
kind: NetworkRuleConfig
name: metallb-udp
portSelector:
  ports:
    - 7946
  protocol: udp
ingress:
  - subnet: 192.0.2.0/24
  - subnet: 10.244.0.0/16
