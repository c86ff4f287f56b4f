# Written by `talm-py test --update`.
# Changes to the generic preset on worker-static, with Talos v1.12.
# extension: siderolabs/nvidia-open-gpu-kernel-modules-lts
# extension: siderolabs/nvidia-container-toolkit-lts
machine:
  sysctls:
    net.core.bpf_jit_harden: "1"
  kernel:
    modules:
      - name: nvidia
      - name: nvidia_uvm
      - name: nvidia_drm
      - name: nvidia_modeset
