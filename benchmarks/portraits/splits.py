"""The speakers used for tuning the face networks, and those held out for evaluation."""

HELD_OUT_GRID = ("s4", "s29", "s30", "s33")
TUNING_SPEAKERS = ("latentsync_demo1_woman_seated", "remotion_take1")
