"""The split of the clips into those used for tuning and those held out for evaluation."""

REFERENCE = [
    "violin_urmp",
    "oboe_hill",
    "singerMP_alap1",
    "erhu_4ooEeN51qdQ",
    "drums_Qowmc0P9ic",
    "latentsync_demo3_man_seated",
]
TUNING = [*REFERENCE, "remotion_take1", "ukulele_duo_00003491"]
# Their cuts motivated `equalize_speed`. Their gaps were never used for tuning.
VALIDATION = [
    "accordion_tv",
    "bass_3HgbEKrbA9s",
    "harp_6zlMP",
    "raga_ensemble",
    "latentsync_demo1_woman_seated",
    "opendubbing_webcam",
]
HELD_OUT = ["remotion_take2", "remotion_take3", "remotion_take4"]
SETS = {"reference": REFERENCE, "tuning": TUNING, "validation": VALIDATION, "held-out": HELD_OUT}


def select_clips(arguments):
    """Return the clips that `arguments` name, singly or by set. The default is the held-out set."""
    return [name for argument in arguments for name in SETS.get(argument, [argument])] or HELD_OUT
