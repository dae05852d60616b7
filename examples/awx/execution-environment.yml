---
# For ansible-builder 3. It bakes the collection in, for an AWX that may not fetch it.
# First copy the tarball of "make dist" to this folder.
version: 3
images:
  base_image:
    name: registry.example.org/your-el9-base:latest  # any RPM-based image with Python 3.9 or later
dependencies:
  ansible_core:
    package_pip: ansible-core
  ansible_runner:
    package_pip: ansible-runner
  system:
    - openssh-clients
    - sshpass
  galaxy:
    collections:
      - name: tarballs/keelson-kube-0.3.0.tar.gz
        type: file
additional_build_files:
  - src: keelson-kube-0.3.0.tar.gz
    dest: tarballs
