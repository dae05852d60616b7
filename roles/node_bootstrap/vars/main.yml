---
__node_bootstrap_dir: "{{ node_bootstrap_config_base }}/node"
__node_bootstrap_old_config: "{{ __node_bootstrap_dir }}/node-config.yaml"
__node_bootstrap_config: "{{ __node_bootstrap_dir }}/bootstrap-node-config.yaml"
__node_bootstrap_kubeconfig: "{{ __node_bootstrap_dir }}/bootstrap.kubeconfig"
__node_bootstrap_is_master: "{{ node_bootstrap_masters_group in group_names }}"

__node_bootstrap_edits:
  - key: servingInfo.certFile
    value: ""
  - key: servingInfo.clientCA
    value: client-ca.crt
  - key: servingInfo.keyFile
    value: ""
  - key: kubeletArguments.bootstrap-kubeconfig
    value: ["{{ __node_bootstrap_kubeconfig }}"]
  - key: kubeletArguments.rotate-certificates
    value: ["true"]
  - key: kubeletArguments.cert-dir
    value: ["{{ __node_bootstrap_dir }}/certificates"]
  - key: kubeletArguments.feature-gates
    value: ["RotateKubeletClientCertificate=true,RotateKubeletServerCertificate=true"]
  - key: masterKubeConfig
    value: node.kubeconfig

# An empty file holds nothing to carry over, so it counts as missing.
__node_bootstrap_paths: >-
  {{ __node_bootstrap_found.files | rejectattr('isdir') | selectattr('size') | map(attribute='path') | sort }}
__node_bootstrap_names: "{{ __node_bootstrap_paths | map('basename') | list }}"
__node_bootstrap_has_config: "{{ 'bootstrap-node-config.yaml' in __node_bootstrap_names }}"
__node_bootstrap_source: "{{ __node_bootstrap_config if __node_bootstrap_has_config else __node_bootstrap_old_config }}"
__node_bootstrap_has_marks: "{{ __node_bootstrap_named.found > 0 and __node_bootstrap_setting.result | default(none, true) is not none }}"
__node_bootstrap_links: >-
  {{ __node_bootstrap_found.files | selectattr('islnk') | map(attribute='path') | select('search', '/bootstrap[^/]*$') | list }}

# Best first. node.kubeconfig is last because it may point into the certificates that are about to go.
__node_bootstrap_system_names: "{{ __node_bootstrap_names | select('match', 'system') | list }}"
__node_bootstrap_credentials: >-
  {{ __node_bootstrap_names | select('eq', 'bootstrap.kubeconfig') | list
     + __node_bootstrap_system_names | select('eq', __node_bootstrap_in_use.result | string | basename) | list
     + __node_bootstrap_system_names
     + __node_bootstrap_names | select('eq', 'node.kubeconfig') | list }}
__node_bootstrap_carried: >-
  {{ node_bootstrap_config_base ~ '/master/admin.kubeconfig' if __node_bootstrap_is_master
     else __node_bootstrap_dir ~ '/' ~ __node_bootstrap_credentials[0] }}
