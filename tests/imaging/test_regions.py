from segue.imaging.regions import crop_frame, overlay_region, paste_region
from segue.media.frame import Frame
from tests.imaging.scenes import compute_mean_error, create_texture, draw_card, shift_image


def test_overlay_region_aligns_foreground_with_background():
    background, box = Frame.from_rgb(create_texture(0)), (0.25, 0.1, 0.75, 0.9)
    image = draw_card(130, create_texture(0))
    foreground = crop_frame(Frame.from_rgb(shift_image(image, 3, 0)), box)
    region = overlay_region(crop_frame(background, box), box, foreground)
    expected = Frame.from_rgb(image).to_rgb()
    error = compute_mean_error(paste_region(background, box, region).to_rgb(), expected)
    assert error < 0.25 * compute_mean_error(background.to_rgb(), expected)
