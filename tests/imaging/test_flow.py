import numpy as np
import pytest

from segue.imaging.filters import inpaint_field
from segue.imaging.flow import estimate_flow, splat_flow
from tests.imaging.scenes import create_texture


@pytest.mark.parametrize("size", [(1, 1), (2, 2), (17, 9), (400, 6), (6, 400)])
def test_estimate_flow_accepts_any_size(size):
    image = np.ascontiguousarray(create_texture(0, (400, 400))[: size[1], : size[0]])
    flow = estimate_flow(image, image)
    assert flow.shape == (size[1], size[0], 2)
    assert np.abs(flow).max() < 0.1


def test_splat_flow_marks_disocclusions_and_resolves_collisions_by_priority():
    flow, priority = np.zeros((40, 40, 2), np.float32), np.zeros((40, 40), np.float32)
    flow[10:20, 5:15, 0], priority[10:20, 5:15] = 20, 1
    backward, coverage = splat_flow(flow, priority)
    assert np.allclose(backward[10:20, 25:35], (-20, 0))
    assert not coverage[10:20, 5:15].any()
    assert coverage[:, 20:].all()


def test_inpaint_field_replaces_invalid_values():
    values, valid = np.full((50, 70, 2), 3, np.float32), np.ones((50, 70), np.float32)
    values[10:40, 20:60], valid[10:40, 20:60] = 99, 0
    assert np.allclose(inpaint_field(values, valid), 3, atol=0.05)
