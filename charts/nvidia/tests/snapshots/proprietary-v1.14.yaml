# Written by `talm-py test --update`.
# Changes to the generic preset on worker-static, with Talos v1.14.
# extension: siderolabs/nonfree-kmod-nvidia-production
# extension: siderolabs/nvidia-container-toolkit-production
apiVersion: v1alpha1
kind: KernelModuleConfig
name: nvidia
---
apiVersion: v1alpha1
kind: KernelModuleConfig
name: nvidia_uvm
---
apiVersion: v1alpha1
kind: KernelModuleConfig
name: nvidia_drm
---
apiVersion: v1alpha1
kind: KernelModuleConfig
name: nvidia_modeset
