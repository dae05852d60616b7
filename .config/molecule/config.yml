---
# The base of every scenario in molecule/.
prerun: false
dependency:
  enabled: false
ansible:
  env:
    ANSIBLE_COLLECTIONS_PATH: ${MOLECULE_PROJECT_DIRECTORY}/.tools/collections
    ANSIBLE_SSH_ARGS: -F "${MOLECULE_PROJECT_DIRECTORY}/.tools/labs/${MOLECULE_SCENARIO_NAME}/ssh_config"
    ANSIBLE_PIPELINING: "true"
    ANSIBLE_PYTHON_INTERPRETER: /usr/bin/python3
    ANSIBLE_TIMEOUT: "60"
  playbooks:
    create: ../lab/playbooks/create.yml
    destroy: ../lab/playbooks/destroy.yml
scenario:
  test_sequence: [destroy, create, prepare, converge, idempotence, verify, destroy]
  destroy_sequence: [destroy]
# This verifier is plain pytest. The tests use the lab's fixtures, and Testinfra need not be installed.
verifier:
  name: testinfra
  directory: ${MOLECULE_SCENARIO_DIRECTORY}
