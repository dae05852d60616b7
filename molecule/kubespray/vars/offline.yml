---
# What kubespray cannot do in a lab host, and why. This goes into group_vars/k8s_cluster/, after the sample's files.

# These need the internet. The lab supplies the programs, the images and containerd.
skip_downloads: true
etcd_binary_checksum: ""
cni_binary_checksum: ""
deploy_container_engine: false
dns_mode: none
enable_nodelocaldns: false
kube_proxy_remove: true
nginx_image_repo: lab.invalid/nginx
nginx_image_tag: "1"

# A lab host shares the machine's kernel and disk, so it must not turn swap off or evict on the disk's account.
kubelet_fail_swap_on: false
kubelet_swap_behavior: NoSwap
kubelet_image_gc_high_threshold: 100
eviction_hard: {nodefs.available: 0%, nodefs.inodesFree: 0%, imagefs.available: 0%}
kubelet_config_extra_args: {oomScoreAdj: 0}

# The lab's containerd uses cgroupfs, on cgroup v1.
kubelet_fail_cgroup_v1: false
containerd_use_systemd_cgroup: false
