"""With stacked etcd, a join killed at any phase is finished by the next run."""

import itertools

import pytest

from support.earlier import earlier_release
from support.joining import (
    CONTROL_PLANE_PHASES,
    STACKED_PHASES,
    WORKER_PHASES,
    assert_a_learner_with_no_manifest_is_finished,
    assert_next_run_finishes,
    members,
    retire,
)

PHASES = CONTROL_PLANE_PHASES | STACKED_PHASES


@pytest.fixture(scope="module", autouse=True)
def fewer_hosts(lab):
    retire(lab, lab["cp3"], lab["w2"])


# A worker is killed beside each control plane, which costs little more than the control plane alone.
@pytest.mark.parametrize(("control_plane", "worker"), list(zip(PHASES, itertools.cycle(WORKER_PHASES))))
def test_a_killed_join_is_finished(lab, control_plane, worker):
    retire(lab, lab["cp2"], lab["w1"])
    assert_next_run_finishes(lab, {lab["cp2"]: PHASES[control_plane], lab["w1"]: WORKER_PHASES[worker]})
    found = members(lab["cp1"]).values()
    assert sorted((member["name"], member.get("isLearner", False)) for member in found) == [
        ("cp1", False),
        ("cp2", False),
    ]


def test_a_learner_whose_manifest_was_never_written_is_finished(lab):
    assert_a_learner_with_no_manifest_is_finished(lab, lab["cp2"])


def test_a_join_of_the_earlier_release_is_finished(lab):
    retire(lab, lab["cp2"], lab["w1"])
    marks = {lab["cp2"]: PHASES["before-promotion"], lab["w1"]: WORKER_PHASES["kubelet-start"]}
    assert_next_run_finishes(lab, marks, earlier_release())
