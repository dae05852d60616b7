// Package yedit is the module that edits YAML and JSON files in place.
package yedit

import (
	"encoding/json"

	"keelson/internal/base/ansible"
	"keelson/internal/base/safefile"
)

// target is what the task's own edit and an item of edits have in common.
type target struct {
	Key             string          `arg:"key" doc:"The path to a value, such as C(a.b[0].c), C(labels[\"a.io/b\"]), C(containers[name=etcd].image), C(command[^=--v=]) for the item that begins so, or C(containers[*].image) for every item. Empty means the whole document."`
	Within          string          `arg:"within" doc:"The path to a string that holds YAML or JSON, as in a ConfigMap. The key then starts in that text. In C(edits), the default is the task's."`
	MustExist       *bool           `arg:"must_exist" doc:"Fail if the file, the key or the selected item is missing, and create none of them. In C(edits), the default is the task's."`
	OnlyExisting    *bool           `arg:"only_existing" doc:"Change nothing, and do not fail, if the file, the key, the selected item or the flag is missing. In C(edits), the default is the task's."`
	Flag            string          `arg:"flag" doc:"A command's flag, such as C(--region), to set, remove or read in any spelling. The key then leads to the command's list, or to kubeadm's C(extraArgs). A list as C(value) repeats the flag."`
	Value           json.RawMessage `arg:"value" doc:"The value. A string is read as YAML, unless that would fail or lose characters."`
	ValueType       string          `arg:"value_type" doc:"How to read the value. C(str) keeps it a string. C(same) gives it the type, quoting and tag of the value that it replaces. C(int), C(float), C(list) and C(dict) demand that type. C(bool), C(yaml) and C(json) demand that a string reads as such."`
	Index           *int            `arg:"index" doc:"The place in a list to update, insert at or remove. Negative counts from the end."`
	CurrValue       json.RawMessage `arg:"curr_value" excludes:"index" doc:"The item of a list that an update replaces."`
	CurrValueFormat string          `arg:"curr_value_format" choices:"yaml,json,str" doc:"How to read a string in C(curr_value). The default is C(yaml)."`
	Unique          *bool           `arg:"unique" doc:"Append or insert only a value that the list does not have yet."`
}

type editArgs struct {
	target
	Action string `arg:"action" choices:"set,update,append,insert" doc:"What to do at the key. The default is C(set)."`
	State  string `arg:"state" choices:"present,absent" doc:"C(absent) makes this edit a removal. The default is the task's state."`
}

type args struct {
	Src         ansible.Path    `arg:"src" aliases:"path" doc:"The file. One of C(src) and C(content) is required."`
	Content     json.RawMessage `arg:"content" doc:"Text or data that stands for the document. With C(src) it is written there; without, the edit is only returned."`
	ContentType string          `arg:"content_type" choices:"yaml,json" doc:"C(json) demands strict JSON, which is the default for a name that ends in C(.json). A file that is JSON always stays JSON."`
	State       string          `arg:"state" default:"present" choices:"present,absent,list" doc:"C(present) sets the value at the key, C(absent) removes it, and C(list) reads it."`
	target
	Separator      string          `arg:"separator" default:"." doc:"The character that divides the keys of a path."`
	Update         bool            `arg:"update" excludes:"append,insert" doc:"Merge into the map at the key, or replace or add an item of the list there. With C(absent), remove the value from that map or list."`
	Append         bool            `arg:"append" excludes:"insert" doc:"Add the value to the end of the list at the key, creating the list."`
	Insert         bool            `arg:"insert" doc:"Add the value to the list at the key, at C(index) or first."`
	Edits          []editArgs      `arg:"edits" doc:"Several edits, applied in order, and written all or not at all."`
	Document       json.RawMessage `arg:"document" doc:"Which of several documents: an index from 0, or a map from paths to the values that it has. The default is the first that is not empty."`
	Create         bool            `arg:"create" default:"true" doc:"Create a missing file and its directories. If false, a missing file fails C(present)."`
	Mode           safefile.Mode   `arg:"mode" doc:"The file's mode, octal or symbolic."`
	Owner          string          `arg:"owner" doc:"The file's owner."`
	Group          string          `arg:"group" doc:"The file's group."`
	Validate       string          `arg:"validate" doc:"A command that must accept the new text, whose path is C(%s), before it is put in place. No shell runs it."`
	UnsafeWrites   bool            `arg:"unsafe_writes" doc:"Overwrite in place if the file cannot be replaced atomically, as when it is a mount point."`
	Backup         bool            `arg:"backup" doc:"Keep a copy of the file before changing it. The copy of a Pod's manifest gets a leading dot wherever a kubelet might run it."`
	BackupDir      ansible.Path    `arg:"backup_dir" doc:"The directory for the copy that C(backup) keeps, if not beside the file. It is made if it is missing."`
	BackupExt      string          `arg:"backup_ext" doc:"The end of the name of the copy that C(backup) keeps. The default is a dot and the time, as C(.20260131T235959)."`
	ReturnDocument bool            `arg:"return_document" default:"true" doc:"Set to false to leave the document out of the result and the diff, for a large or secret file. C(list) still returns what it reads."`
	Debug          bool            `arg:"debug" doc:"Accepted for the sake of old playbooks. It has no effect."`
}

// result documents Result and ModuleResults, whose values go through [ansible.Task.ReturnVerbatim].
type result struct {
	Changed       bool            `json:"changed"`
	State         string          `json:"state" returned:"always" doc:"The state that was asked for."`
	Result        json.RawMessage `json:"result,omitempty" returned:"on success" doc:"After edits with C(present), a list with the C(key) of each that changed something, and the whole document after it as C(edit). With C(list), the value, or null. Otherwise the document. The secrets of Kubernetes' own files, and values whose keys name a secret, are masked, except with C(list) or without C(src)."`
	ModuleResults json.RawMessage `json:"module_results,omitempty" returned:"on success" doc:"A copy of C(result), under the name that openshift-ansible uses."`
	BackupFile    string          `json:"backup_file,omitempty" returned:"when a backup was made" doc:"The path of the backup, when one was made."`
}

// Module is yedit.
var Module = ansible.Define(ansible.Spec{
	Name:    "yedit",
	Summary: "Edit a YAML or JSON file, changing only the bytes that it must",
	Description: []string{
		"Sets, reads and removes values. Comments, layout, quoting, anchors and tags outside the edit keep their bytes, " +
			"and new text follows the file's own style.",
		"The result is parsed and compared with the intended data before it is written, atomically and under a lock.",
		"It takes the arguments of the Python module of the same name.",
	},
	Notes: []string{"A file must be UTF-8, of at most 32 MiB and 200 levels, and its aliases may add at most 64 MiB."},
	Examples: `- name: Set the image of one container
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
`,
}, run)
