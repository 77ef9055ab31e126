import pytest

from tests.soul.test_instructions import SUITE


@pytest.fixture
def instructed(space):
    space.note(1, "Disk usage is at forty percent.", f"Ana's rule: {SUITE}")
    space.synthesize()
    space.server.bodies.clear()
    return space
