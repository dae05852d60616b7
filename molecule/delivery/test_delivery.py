"""How the binary reaches a host and runs there, on every supported ansible-core."""

import json
import shutil
import subprocess
import textwrap

import pytest

from lab import ANSIBLES, ROOT
from lab.host import Host
from lab.ssh import PASSWORD

CACHE = "/root/.ansible/keelson"
EDIT = "- keelson.kube.yedit: {src: ~/f.yml, key: a, value: 1}"
FULL = "- keelson.kube.etcd_certs: {dir: /srv/ssl, members: [a], key_type: ecdsa}"


def play_of(tasks):
    return "- hosts: h1\n  gather_facts: false\n  tasks:\n" + textwrap.indent(textwrap.dedent(tasks), "    ") + "\n"


def failure(lab, **variables):
    result = lab.play(play_of(EDIT), variables=variables, check=False)
    assert result.failed == {"h1"}
    return result.output


def test_a_cold_task_is_two_sessions_and_a_warm_one_is_one_with_no_python(blank):
    blank["h1"].run("rm /usr/bin/python3*")
    counts = [blank.sessions()]
    for _ in range(2):
        blank.play(play_of(EDIT), env={"ANSIBLE_PIPELINING": "false"})
        counts.append(blank.sessions())
    assert (counts[1] - counts[0], counts[2] - counts[1]) == (2, 1)
    assert blank["h1"].read("/root/f.yml") == "a: 1\n"
    assert blank["h1"].run("stat -c %a /root/f.yml").stdout == "644\n"  # the binary's own umask did not reach it


def binaries_on(host: Host) -> list[str]:
    return sorted(path.name.partition("-")[0] for path in host.path(CACHE).glob("[!.]*"))


def test_a_host_gets_the_full_binary_only_when_it_needs_it_and_then_no_other(blank):
    blank.play(play_of(EDIT))
    assert binaries_on(blank["h1"]) == ["small"]
    blank.play(play_of(FULL))
    assert binaries_on(blank["h1"]) == ["keelson", "small"]
    blank["h1"].run(f"rm /root/f.yml {CACHE}/small-*")
    assert blank.play(play_of(EDIT)).changed == {"h1"}
    assert binaries_on(blank["h1"]) == ["keelson"]


@pytest.mark.parametrize(("playbook", "workers"), [("etcd_certs", "small"), ("site", "keelson")])
def test_a_playbook_sends_each_host_one_binary(blank, playbook, workers):
    inventory = blank.inventory()
    inventory.groups = {"etcd": ["h1"], "kube_control_plane": ["h1"], "kube_node": ["h2"]}
    inventory.host_vars = {host.name: {"ip": host.address} for host in blank.hosts}
    variables = {"kube_network_plugin": "flannel", "etcd_certs_key_type": "ecdsa"}
    blank.play(f"keelson.kube.{playbook}", inventory=inventory, variables=variables, check=False)  # nothing can join
    assert blank["h2"].exists("/etc/ssl/etcd/ssl/node-h2.pem")
    assert [binaries_on(host) for host in blank.hosts] == [["keelson"], [workers]]


@pytest.mark.parametrize("change", ["rm /usr/bin/xz", "ln -sf /bin/busybox /usr/bin/xz"])
def test_a_host_with_no_xz_or_with_busyboxs_gets_the_small_binary(blank, change):
    blank["h1"].run(change)
    assert blank.play(play_of(EDIT)).changed == {"h1"}
    assert binaries_on(blank["h1"]) == ["small"]


@pytest.mark.parametrize("version", ANSIBLES)
def test_every_way_to_run_a_task(blank, version, tmp_path):
    h1, h2 = blank.hosts
    h1.write("/etc/sudoers.d/tty", "Defaults:deploy requiretty\n", 0o440)
    h1.write("/srv/trap.yml", 'a: "{{ 6 * 7 }}"\n')
    (tmp_path / "password").write_text("password")
    vault = [ROOT / ".tools/dev/bin/ansible-vault", "encrypt_string", "--vault-password-file", tmp_path / "password"]
    vaulted = subprocess.run([*vault, "s3cret-text"], capture_output=True, text=True, check=True, input="").stdout
    (tmp_path / "vars.yml").write_text(f"vaulted: {vaulted}")
    tasks = """
        - keelson.kube.yedit: {src: /srv/f.yml, key: "{{ item }}", value: "{{ item | length }}"}
          loop: [loop, loops]
        - keelson.kube.yedit: {src: /srv/f.yml, key: password, value: 1}
          become: true
          vars: {ansible_user: guarded}
        - keelson.kube.yedit: {src: /srv/f.yml, key: "{{ item }}", value: 1}
          loop: [requiretty, again]
          become: true
          vars: {ansible_user: deploy}
        - keelson.kube.yedit: {src: /srv/f.yml, key: su, value: 1}
          become: true
          become_method: su
          vars: {ansible_user: deploy}
        - keelson.kube.yedit: {src: "~/{{ item }}.yml", key: unprivileged, value: 1}
          loop: [sudo, su]
          become: true
          become_method: "{{ item }}"
          become_user: deploy
          vars: {ansible_user: guarded}
        - keelson.kube.yedit: {src: /srv/f.yml, key: delegated, value: "{{ inventory_hostname }}"}
          delegate_to: h2
        - keelson.kube.yedit: {src: $FOLDER/f.yml, key: environment, value: 1}
          environment: {FOLDER: /srv}
        - keelson.kube.yedit: {src: relative.yml, key: a, value: 1}
        - keelson.kube.yedit: {src: /srv/f.yml, key: async, value: 1}
          async: 30
          poll: 1
        - keelson.kube.endpoint_facts:
          vars: {keelson_control_plane_group: first, ip: "{{ inventory_hostname }}.example.org"}
          async: 30
          poll: 1
        - assert: {that: "ansible_facts.etcd_member_name == 'etcd1'"}
        - keelson.kube.yedit: {src: /srv/f.yml, key: checked, value: 1}
          check_mode: true
        - keelson.kube.yedit: {src: /srv/secret.yml, key: a, value: ["{{ vaulted }}", "{{ omit }}", 2024-01-01]}
          no_log: true
        - keelson.kube.yedit: {src: "{{ local }}/f.yml", key: local, value: 1}
          delegate_to: localhost
          vars: {keelson_cache_dir: "{{ local }}"}
        - keelson.kube.yedit: {src: /srv/trap.yml, state: list, key: a}
          register: trap
        - assert: {that: "'6 * 7' in copied"}
          vars: {copied: "{{ trap.result }}"}
        """
    result = blank.play(
        play_of(tasks),
        "-vvv",
        f"--vault-password-file={tmp_path}/password",
        f"--extra-vars=@{tmp_path}/vars.yml",
        variables={"ansible_become_password": PASSWORD, "local": str(tmp_path)},
        executable=ANSIBLES[version],
    )
    assert result.warnings == []
    assert f"[core {version}." in result.output
    keys = ["password", "requiretty", "again", "su", "environment", "async"]
    assert h1.read("/srv/f.yml") == "loop: 4\nloops: 5\n" + "".join(f"{key}: 1\n" for key in keys)
    assert h1.run("stat -c %U /home/deploy/sudo.yml /home/deploy/su.yml").stdout.split() == ["deploy", "deploy"]
    assert h2.read("/srv/f.yml") == "delegated: h1\n"
    assert h1.exists("/root/relative.yml")
    assert (tmp_path / "f.yml").read_text() == "local: 1\n"
    assert h1.read("/srv/secret.yml").replace('"', "").split() == ["a:", "-", "s3cret-text", "-", "2024-01-01"]
    assert "s3cret-text" not in result.output


@pytest.mark.parametrize("version", ANSIBLES)
def test_the_roles_run_with_no_warning(lab, version):
    lab.wipe()
    inventory = lab.inventory()
    inventory.groups = {"etcd": ["h1"], "kube_control_plane": ["h2"]}
    options = {"inventory": inventory, "variables": {"etcd_cert_dir_mode": 0o750}, "executable": ANSIBLES[version]}
    # A run for each play, since on a busy machine ansible-core 2.19.3 can hang between two plays.
    results = [
        lab.play(f"- import_playbook: keelson.kube.{name}\n", **options)
        for name in ("endpoint_facts", "etcd_certs", "etcd_certs_report")
    ]
    assert [(result.warnings, result.changed) for result in results] == [([], set()), ([], {"h1", "h2"}), ([], set())]
    facts = """
        - import_role: {name: keelson.kube.endpoint_facts}
        - import_role: {name: keelson.kube.etcd_certs}
        - assert: {that: ['kube_apiserver_count == 1', 'etcd_client_cert_serial == ""']}
        """
    assert lab.play(play_of(facts), **options).warnings == []
    assert lab["h2"].run("stat -c %a /etc/ssl/etcd/ssl/ca.pem").stdout == "750\n"


@pytest.mark.parametrize(
    "plant", ["su deploy -c 'mkdir -m 700 /tmp/keelson-0'", "mkdir -m 777 /tmp/keelson-0", "ln -s /root /tmp/keelson-0"]
)
def test_a_cache_that_another_user_could_fill_is_refused(lab, plant):
    lab["h1"].run(f"rm -rf /tmp/keelson-0; {plant}")
    assert "/tmp/keelson-0 cannot be made, or is not this user's own" in failure(lab, keelson_cache_dir="/tmp")


def test_a_noexec_home_names_the_setting(blank):
    blank["h1"].run("mkdir -p /root/.ansible; mount -t tmpfs -o noexec tmpfs /root/.ansible")
    assert "mounted noexec. Set the variable keelson_cache_dir" in failure(blank)
    assert "give a path that begins with / or ~/" in failure(blank, keelson_cache_dir="~deploy/cache")
    blank.play(play_of(EDIT), variables={"keelson_cache_dir": "/var/tmp/it's here"})
    assert blank["h1"].exists("/var/tmp/it's here/keelson-0")


def test_a_noexec_home_names_the_setting_under_busybox(blank):
    h1 = blank["h1"]
    h1.run("mkdir -p /root/.ansible; mount -t tmpfs -o noexec tmpfs /root/.ansible; ln -sf /bin/busybox /bin/sh")
    assert "mounted noexec. Set the variable keelson_cache_dir" in failure(blank)
    assert blank.play(play_of(EDIT), variables={"keelson_cache_dir": "/var/tmp"}).changed == {"h1"}


def test_keys_of_other_types_stay_so(blank):
    blank.play(play_of("- keelson.kube.yedit: {src: /srv/f.yml, key: a, value: {80: web, '81': b, true: c}}"))
    assert blank["h1"].read("/srv/f.yml") == 'a:\n  80: web\n  "81": b\n  true: c\n'


def test_a_user_outside_the_files_group_edits_it_and_opens_it_to_no_one(blank):
    h1 = blank["h1"]
    h1.write("/home/deploy/f.yml", "a: 0\n", 0o640)
    h1.run("chown deploy:guarded /home/deploy/f.yml")
    blank.play(play_of(EDIT), "--user=deploy")
    assert h1.read("/home/deploy/f.yml") == "a: 1\n"
    assert h1.run("stat -c %U:%G:%a /home/deploy/f.yml").stdout == "deploy:deploy:600\n"


def test_a_pods_backup_is_hidden_only_where_a_kubelet_might_read_it(blank):
    h1 = blank["h1"]
    edit = play_of("- keelson.kube.yedit: {src: '{{ d }}/p.yml', key: a, value: 1, backup: true, backup_ext: .orig}")

    def backup_in(folder):
        h1.write(f"{folder}/p.yml", "apiVersion: v1\nkind: Pod\n")
        blank.play(edit, variables={"d": folder})
        return [path.name for path in h1.path(folder).iterdir() if path.name != "p.yml"]

    assert backup_in("/srv/plain") == ["p.yml.orig"]
    assert backup_in("/srv/manifests") == [".p.yml.orig"]
    h1.run("mkdir -p /var/lib/kubelet")
    assert backup_in("/srv/pods") == [".p.yml.orig"]


def test_login_shells_and_a_narrow_path_are_no_obstacle(blank):
    h1 = blank["h1"]
    h1.run("usermod --shell /usr/bin/tcsh deploy; usermod --shell /bin/bash root")
    h1.write("/home/deploy/.cshrc", "printf 'no newline'\n", 0o644)
    h1.write("/root/.profile", "printf 'no newline'\n")
    tasks = """
        - keelson.kube.yedit: {src: /tmp/f.yml, key: tcsh, value: 1}
          vars: {ansible_user: deploy, keelson_cache_dir: "~/it's $not a é variable!"}
        - keelson.kube.yedit: {src: /tmp/f.yml, key: login, value: 1}
          become: true
          become_flags: -i
          vars: {ansible_user: deploy}
        - keelson.kube.yedit: {src: /tmp/f.yml, key: path, value: 1, validate: "check %s"}
          environment: {PATH: /opt/bin}
          vars: {keelson_cache_dir: /var/tmp}
        """
    h1.write("/opt/bin/check", '#!/bin/sh\n[ "$PATH" = /opt/bin ]\n', 0o755)
    assert blank.play(play_of(tasks)).recap["h1"].changed == 3
    assert h1.read("/tmp/f.yml") == "tcsh: 1\nlogin: 1\npath: 1\n"
    assert h1.exists("/home/deploy/it's $not a é variable!/keelson")


@pytest.mark.parametrize("size", ["0", "100", "1M"])
def test_a_truncated_binary_is_sent_again(lab, size):
    lab.play(play_of(EDIT))
    lab["h1"].run(f"rm /root/f.yml; truncate --size={size} {CACHE}/*-*")
    assert lab.play(play_of(EDIT)).changed == {"h1"}


def test_a_new_cache_directory_serves_every_user(blank):
    for user in ("root", "deploy"):
        blank.play(play_of(EDIT), f"--user={user}", variables={"keelson_cache_dir": "/srv/new/cache"})
    assert blank["h1"].run("stat -c %U:%a /srv/new/cache/*").stdout.split() == ["root:700", "deploy:700"]


@pytest.mark.parametrize("kind", ["small", "keelson"])
def test_old_versions_are_pruned(blank, kind):
    old = [f"{kind}-{digit * 64}" for digit in "1234"]
    blank["h1"].run(
        f"mkdir -pm 700 {CACHE}; cd {CACHE}; touch notes;"
        + "".join(f"touch -d '{age} days ago' {name};" for age, name in enumerate(old, 1))
    )
    blank.play(play_of(EDIT if kind == "small" else FULL))
    left = {path.name for path in blank["h1"].path(CACHE).iterdir()}
    assert (len(left), left & {*old, "notes"}) == (4, {*old[:2], "notes"})


def pretend_to_be(host: Host, machine: str) -> None:
    """Where the kernel's file is empty, as where there is none, the launcher asks uname."""
    host.run("[ ! -e /proc/sys/kernel/arch ] || mount --bind /dev/null /proc/sys/kernel/arch")
    host.write("/usr/local/bin/uname", f"#!/bin/sh\necho Linux {machine}\n", 0o755)


def test_an_unknown_architecture_is_named(blank):
    pretend_to_be(blank["h1"], "riscv64")
    assert "on amd64 and arm64. This host is Linux riscv64" in failure(blank)


def test_an_arm64_host_gets_a_binary_that_works_there(blank):
    h1 = blank["h1"]
    pretend_to_be(h1, "aarch64")
    for task in (EDIT, FULL):
        blank.play(play_of(task), check=False)  # it arrives, but this kernel cannot start it
    emulated = f"qemu-aarch64 {CACHE}/keelson-*"
    h1.run(f"qemu-aarch64 {CACHE}/small-* yedit --src /srv/f.yml --key a.b --value 1")
    issued = json.loads(h1.run(f"{emulated} etcd_certs --dir /srv/ssl --members a --key-type ecdsa").stdout)["issued"]
    assert (h1.read("/srv/f.yml"), len(issued)) == ("a:\n  b: 1\n", 3)
    h1.run("cd /srv/ssl; openssl verify -x509_strict -CAfile ca.pem member-a.pem")


def test_the_bare_binary_needs_no_plugin(blank, tmp_path):
    shutil.copy(ROOT / "bin/keelson", tmp_path / "yedit")
    env = {"ANSIBLE_LIBRARY": str(tmp_path), "ANSIBLE_COLLECTIONS_PATH": str(tmp_path)}
    tasks = "- yedit: src=/srv/f.yml key=a value=1\n- {yedit: {src: /srv/f.yml, key: b, value: 1}, check_mode: true}"
    assert blank.play(play_of(tasks), env=env).recap["h1"].changed == 2
    assert blank["h1"].read("/srv/f.yml") == "a: 1\n"
