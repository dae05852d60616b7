"""What only a real ansible-playbook can show of yedit. The rest is in modules/testdata/yedit."""

from lab.system import TOOLS

ACTION_PLUGINS = TOOLS / "collections/ansible_collections/keelson/kube/plugins/action"


def test_an_old_playbook_runs_after_one_line_of_ansible_cfg(lab, tmp_path):
    (tmp_path / "ansible.cfg").write_text(f"[defaults]\naction_plugins = {ACTION_PLUGINS}\n")
    (tmp_path / "library").mkdir()
    (tmp_path / "library/yedit.py").write_text("raise SystemExit('the old module ran')\n")
    (tmp_path / "roles/old/tasks").mkdir(parents=True)
    (tmp_path / "roles/old/tasks/main.yml").write_text("- yedit: src=/srv/old.yml key=a.b value=2\n")
    (tmp_path / "old.yml").write_text("""
        - hosts: node
          gather_facts: false
          roles: [old]
          tasks:
            - yedit: {src: /srv/old.yml, key: a, state: list}
              register: read
            - assert:
                that: ["read.result == {'b': 2}", read.module_results == read.result]
    """)
    lab["node"].write("/srv/old.yml", "a:\n    b: 1  # one\n")

    result = lab.play(tmp_path / "old.yml", env={"ANSIBLE_CONFIG": str(tmp_path / "ansible.cfg")})

    assert (lab["node"].read("/srv/old.yml"), result.warnings) == ("a:\n    b: 2  # one\n", [])


def test_values_cross_ansible_intact_and_check_mode_predicts_the_run(lab):
    play = """
        - hosts: node
          gather_facts: false
          tasks:
            - keelson.kube.yedit:
                path: /srv/new/values.yml
                mode: 0640
                owner: deploy
                edits:
                  - {key: map, value: {z: 123456789012345678901234567890, a: null, m: "yes"}}
                  - {key: date, value: 2024-01-01}
                  - {key: text, value: !unsafe "{{ 6 * 7 }}"}
                  - {key: list, action: append, value: "{{ 5 }}", unique: true}
              register: edited
            - debug: {msg: "{{ edited.result | map(attribute='edit') | list }}"}
    """
    node = lab["node"]
    node.run("rm -rf /srv/new")
    text = 'map:\n  z: 123456789012345678901234567890\n  a: null\n  m: "yes"\ndate: 2024-01-01\n'
    text += 'text: "{{ 6 * 7 }}"\nlist:\n  - 5\n'

    predicted = lab.play(play, "--check", "--diff")
    assert "".join(f"+{line}\n" for line in text.splitlines()) in predicted.output
    assert '"text": "{{ 6 * 7 }}"' in predicted.output.partition("TASK [debug]")[2]
    assert not node.exists("/srv/new")

    assert lab.play(play).changed == {"node"}
    assert node.read("/srv/new/values.yml") == text
    assert node.run("stat -c '%a %U' /srv/new/values.yml").stdout == "640 deploy\n"
    assert lab.play(play).changed == set()


def test_infinity_crosses_ansible_and_a_stray_byte_is_refused(lab):
    node = lab["node"]
    node.write("/srv/odd.yml", "a: 1\n")
    play = """
        - hosts: node
          gather_facts: false
          tasks:
            - keelson.kube.yedit: {src: /srv/odd.yml, key: a, value: [.inf, -.inf]}
            - keelson.kube.yedit: {src: /srv/odd.yml, key: b, value: "{{ lookup('env', 'LATIN1') }}"}
    """
    result = lab.play(play, env={"LATIN1": "caf\udce9"}, check=False)
    assert "not UTF-8" in result.output
    assert node.read("/srv/odd.yml") == "a:\n  - .inf\n  - -.inf\n"


def test_unsafe_writes_reaches_a_file_that_is_a_mount_point(lab):
    node = lab["node"]
    node.run("echo 'a: 1' >/srv/real.yml; touch /srv/mounted.yml; mount --bind /srv/real.yml /srv/mounted.yml")
    try:
        result = lab.play("""
            - hosts: node
              gather_facts: false
              tasks:
                - keelson.kube.yedit: {src: /srv/mounted.yml, key: refused, value: 2}
                  ignore_errors: true
                - keelson.kube.yedit: {src: /srv/mounted.yml, key: b, value: 2, unsafe_writes: true}
        """)
    finally:
        node.run("umount /srv/mounted.yml")
    assert "cannot be replaced atomically" in result.output
    assert node.read("/srv/real.yml") == "a: 1\nb: 2\n"
