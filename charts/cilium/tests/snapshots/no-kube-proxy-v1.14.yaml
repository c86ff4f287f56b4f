# Written by `talm-py test --update`.
# Changes to the generic preset on cp-static, with Talos v1.14.
apiVersion: v1alpha1
kind: KubeFlannelCNIConfig
$patch: delete
---
apiVersion: v1alpha1
kind: ResolverConfig
hostDNS:
  forwardKubeDNSToHost: false
---
apiVersion: v1alpha1
kind: KubeProxyConfig
enabled: false
