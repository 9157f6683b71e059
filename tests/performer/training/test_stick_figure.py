import pytest
import torch

from segue.performer.training.stick_figure import draw_limbs


def draw_limb(start, end, side_px=16):
    ends = (torch.as_tensor(point, dtype=torch.float64).reshape(1, 1, 2) for point in (start, end))
    return draw_limbs(*ends, side_px)[0, 0]


def test_limb_has_the_papers_line_profile_and_ends_at_its_joints():
    image = draw_limb([10, 20], [50, 20], 64)
    peak = torch.sigmoid(torch.tensor(5.0)).item() ** 2
    assert image[20:23, 30].tolist() == pytest.approx([peak, peak / 2, peak / 5], rel=0.01)
    assert image[20, [4, 56]].max() < 0.01
    assert torch.allclose(draw_limb([20, 10], [20, 50], 64), image.T)


@pytest.mark.parametrize("end", [(11.3, 9.6), (4.4, 5.2)], ids=["long", "zero length"])
def test_limb_gradients_match_finite_differences(end):
    ends = [torch.tensor(xy, dtype=torch.float64, requires_grad=True) for xy in ((4.4, 5.2), end)]
    assert torch.autograd.gradcheck(draw_limb, ends, atol=1e-4)


def test_zero_length_limb_on_a_pixel_is_a_dot_with_finite_gradients():
    point = torch.tensor([5.0, 7.0], dtype=torch.float64, requires_grad=True)
    image = draw_limb(point, point)
    image.sum().backward()
    assert divmod(int(image.argmax()), 16) == (7, 5) and point.grad.isfinite().all()
