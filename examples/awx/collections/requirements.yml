---
# AWX installs this when it syncs the project. Put in your own copy's URL; "make binaries-branch" makes the branch.
collections:
  - name: https://git.example.org/keelson-kube.git
    type: git
    version: binaries
