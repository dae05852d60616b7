"""With external etcd, a join killed at any phase is finished by the next run."""

import itertools

import pytest

from support.joining import CONTROL_PLANE_PHASES, WORKER_PHASES, assert_next_run_finishes, retire


@pytest.fixture(scope="module", autouse=True)
def fewer_hosts(lab):
    retire(lab, lab["cp3"], lab["w2"])


@pytest.mark.parametrize(("control_plane", "worker"), list(zip(CONTROL_PLANE_PHASES, itertools.cycle(WORKER_PHASES))))
def test_a_killed_join_is_finished(lab, control_plane, worker):
    retire(lab, lab["cp2"], lab["w1"])
    assert_next_run_finishes(lab, {lab["cp2"]: CONTROL_PLANE_PHASES[control_plane], lab["w1"]: WORKER_PHASES[worker]})
