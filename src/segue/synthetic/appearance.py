"""The colors and proportions of the synthetic people."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Appearance:
    """Colors as `0xRRGGBB`, and lengths in meters."""

    skin: int
    shadow: int  # on the skin
    lips: int
    hair: int
    highlight: int  # on the hair
    shirt: int
    trim: int
    trousers: int
    shoulder_m: float  # from the spine to a shoulder joint
    waist_m: float  # half the waist's width
    long_hair: bool


PLAYER = Appearance(
    skin=0xD9A07A,
    shadow=0x94583A,
    lips=0xB0645A,
    hair=0x33231C,
    highlight=0x5E4433,
    shirt=0x2F7F86,
    trim=0xBFE3DD,
    trousers=0x2C3242,
    shoulder_m=0.178,
    waist_m=0.158,
    long_hair=False,
)
DANCER = Appearance(
    skin=0xC4885F,
    shadow=0x7F472B,
    lips=0xA8454A,
    hair=0x261A18,
    highlight=0x54382E,
    shirt=0xE8603F,
    trim=0xFFE2B8,
    trousers=0x33436B,
    shoulder_m=0.158,
    waist_m=0.122,
    long_hair=True,
)
