from hypothesis import given
from hypothesis import strategies as st

from greensand.orchestrator.stages.proving.shares import shares
from greensand.sandbox.options import Aim


@given(st.lists(st.sets(st.sampled_from("abcdefgh"), max_size=2), max_size=12), st.integers(1, 4))
def test_each_aim_is_searched_once_and_no_test_in_two_containers(tests, count):
    aims = [Aim(id=str(n), tests=("t", *free), free=tuple(free)) for n, free in enumerate(tests)]
    found = shares(aims, count)
    assert len(found) <= count
    searched = [aim for share in found for aim in share if aim.free]
    assert sorted(searched, key=aims.index) == [aim for aim in aims if aim.free]
    used = [test for share in found for test in {t for aim in share for t in aim.free}]
    assert len(used) == len(set(used))
    for share in found:
        assert [(aim.id, aim.tests) for aim in share] == [(aim.id, aim.tests) for aim in aims]
