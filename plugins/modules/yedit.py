# Generated from the Go declaration by "make docs". The module itself is a binary,
# which the action plugin of the same name runs.

DOCUMENTATION = r"""
attributes:
  check_mode:
    description: Predicts its changes without making them.
    support: full
  diff_mode:
    description: Shows what changes.
    support: full
  platform:
    description: Runs on Linux, on amd64 and arm64.
    platforms: posix
    support: N/A
author: The keelson.kube maintainers (!UNKNOWN)
description:
  - Sets, reads and removes values. Comments, layout, quoting, anchors and tags outside the edit keep their bytes, and
    new text follows the file's own style.
  - The result is parsed and compared with the intended data before it is written, atomically and under a lock.
  - It takes the arguments of the Python module of the same name.
module: yedit
notes:
  - A file must be UTF-8, of at most 32 MiB and 200 levels, and its aliases may add at most 64 MiB.
options:
  append:
    description:
      - Add the value to the end of the list at the key, creating the list.
      - Excludes C(insert).
    type: bool
  backup:
    description:
      - Keep a copy of the file before changing it. The copy of a Pod's manifest gets a leading dot wherever a kubelet
        might run it.
    type: bool
  backup_dir:
    description:
      - The directory for the copy that C(backup) keeps, if not beside the file. It is made if it is missing.
    type: path
  backup_ext:
    description:
      - The end of the name of the copy that C(backup) keeps. The default is a dot and the time, as
        C(.20260131T235959).
    type: str
  content:
    description:
      - Text or data that stands for the document. With C(src) it is written there; without, the edit is only returned.
    type: raw
  content_type:
    choices:
      - yaml
      - json
    description:
      - C(json) demands strict JSON, which is the default for a name that ends in C(.json). A file that is JSON always
        stays JSON.
    type: str
  create:
    default: true
    description:
      - Create a missing file and its directories. If false, a missing file fails C(present).
    type: bool
  curr_value:
    description:
      - The item of a list that an update replaces.
      - Excludes C(index).
    type: raw
  curr_value_format:
    choices:
      - yaml
      - json
      - str
    description:
      - How to read a string in C(curr_value). The default is C(yaml).
    type: str
  debug:
    description:
      - Accepted for the sake of old playbooks. It has no effect.
    type: bool
  document:
    description:
      - 'Which of several documents: an index from 0, or a map from paths to the values that it has. The default is the
        first that is not empty.'
    type: raw
  edits:
    description:
      - Several edits, applied in order, and written all or not at all.
    elements: dict
    suboptions:
      action:
        choices:
          - set
          - update
          - append
          - insert
        description:
          - What to do at the key. The default is C(set).
        type: str
      curr_value:
        description:
          - The item of a list that an update replaces.
          - Excludes C(index).
        type: raw
      curr_value_format:
        choices:
          - yaml
          - json
          - str
        description:
          - How to read a string in C(curr_value). The default is C(yaml).
        type: str
      flag:
        description:
          - A command's flag, such as C(--region), to set, remove or read in any spelling. The key then leads to the
            command's list, or to kubeadm's C(extraArgs). A list as C(value) repeats the flag.
        type: str
      index:
        description:
          - The place in a list to update, insert at or remove. Negative counts from the end.
        type: int
      key:
        description:
          - The path to a value, such as C(a.b[0].c), C(labels["a.io/b"]), C(containers[name=etcd].image),
            C(command[^=--v=]) for the item that begins so, or C(containers[*].image) for every item. Empty means the
            whole document.
        type: str
      must_exist:
        description:
          - Fail if the file, the key or the selected item is missing, and create none of them. In C(edits), the
            default is the task's.
        type: bool
      only_existing:
        description:
          - Change nothing, and do not fail, if the file, the key, the selected item or the flag is missing. In
            C(edits), the default is the task's.
        type: bool
      state:
        choices:
          - present
          - absent
        description:
          - C(absent) makes this edit a removal. The default is the task's state.
        type: str
      unique:
        description:
          - Append or insert only a value that the list does not have yet.
        type: bool
      value:
        description:
          - The value. A string is read as YAML, unless that would fail or lose characters.
        type: raw
      value_type:
        description:
          - How to read the value. C(str) keeps it a string. C(same) gives it the type, quoting and tag of the value
            that it replaces. C(int), C(float), C(list) and C(dict) demand that type. C(bool), C(yaml) and C(json)
            demand that a string reads as such.
        type: str
      within:
        description:
          - The path to a string that holds YAML or JSON, as in a ConfigMap. The key then starts in that text. In
            C(edits), the default is the task's.
        type: str
    type: list
  flag:
    description:
      - A command's flag, such as C(--region), to set, remove or read in any spelling. The key then leads to the
        command's list, or to kubeadm's C(extraArgs). A list as C(value) repeats the flag.
    type: str
  group:
    description:
      - The file's group.
    type: str
  index:
    description:
      - The place in a list to update, insert at or remove. Negative counts from the end.
    type: int
  insert:
    description:
      - Add the value to the list at the key, at C(index) or first.
    type: bool
  key:
    description:
      - The path to a value, such as C(a.b[0].c), C(labels["a.io/b"]), C(containers[name=etcd].image),
        C(command[^=--v=]) for the item that begins so, or C(containers[*].image) for every item. Empty means the whole
        document.
    type: str
  mode:
    description:
      - The file's mode, octal or symbolic.
    type: raw
  must_exist:
    description:
      - Fail if the file, the key or the selected item is missing, and create none of them. In C(edits), the default is
        the task's.
    type: bool
  only_existing:
    description:
      - Change nothing, and do not fail, if the file, the key, the selected item or the flag is missing. In C(edits),
        the default is the task's.
    type: bool
  owner:
    description:
      - The file's owner.
    type: str
  return_document:
    default: true
    description:
      - Set to false to leave the document out of the result and the diff, for a large or secret file. C(list) still
        returns what it reads.
    type: bool
  separator:
    default: .
    description:
      - The character that divides the keys of a path.
    type: str
  src:
    aliases:
      - path
    description:
      - The file. One of C(src) and C(content) is required.
    type: path
  state:
    choices:
      - present
      - absent
      - list
    default: present
    description:
      - C(present) sets the value at the key, C(absent) removes it, and C(list) reads it.
    type: str
  unique:
    description:
      - Append or insert only a value that the list does not have yet.
    type: bool
  unsafe_writes:
    description:
      - Overwrite in place if the file cannot be replaced atomically, as when it is a mount point.
    type: bool
  update:
    description:
      - Merge into the map at the key, or replace or add an item of the list there. With C(absent), remove the value
        from that map or list.
      - Excludes C(append).
      - Excludes C(insert).
    type: bool
  validate:
    description:
      - A command that must accept the new text, whose path is C(%s), before it is put in place. No shell runs it.
    type: str
  value:
    description:
      - The value. A string is read as YAML, unless that would fail or lose characters.
    type: raw
  value_type:
    description:
      - How to read the value. C(str) keeps it a string. C(same) gives it the type, quoting and tag of the value that
        it replaces. C(int), C(float), C(list) and C(dict) demand that type. C(bool), C(yaml) and C(json) demand that a
        string reads as such.
    type: str
  within:
    description:
      - The path to a string that holds YAML or JSON, as in a ConfigMap. The key then starts in that text. In C(edits),
        the default is the task's.
    type: str
short_description: Edit a YAML or JSON file, changing only the bytes that it must
"""

EXAMPLES = r"""
- name: Set the image of one container
  keelson.kube.yedit:
    src: /etc/kubernetes/manifests/etcd.yaml
    key: spec.containers[name=etcd].image
    value: etcd:3.6.4

- name: Set one flag of the API server, however it is spelled now
  keelson.kube.yedit:
    src: /etc/kubernetes/manifests/kube-apiserver.yaml
    key: spec.containers[0].command
    flag: --v
    value: 4

- name: Make several edits in one write
  keelson.kube.yedit:
    src: /srv/app.yaml
    document: {kind: Service, metadata.name: web}
    edits:
      - key: metadata.labels["app.kubernetes.io/version"]
        value: "2"
        value_type: str
      - key: spec.externalIPs
        action: append
        value: 192.0.2.7
        unique: true
      - key: spec.clusterIP
        state: absent

- name: Read a value
  keelson.kube.yedit:
    src: /var/lib/kubelet/config.yaml
    key: clusterDNS[0]
    state: list
  register: dns
"""

RETURN = r"""
backup_file:
  description: The path of the backup, when one was made.
  returned: when a backup was made
  type: str
module_results:
  description: A copy of C(result), under the name that openshift-ansible uses.
  returned: on success
  type: raw
result:
  description: After edits with C(present), a list with the C(key) of each that changed something, and the whole
    document after it as C(edit). With C(list), the value, or null. Otherwise the document. The secrets of Kubernetes'
    own files, and values whose keys name a secret, are masked, except with C(list) or without C(src).
  returned: on success
  type: raw
state:
  description: The state that was asked for.
  returned: always
  type: str
"""
