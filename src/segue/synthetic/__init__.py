"""Procedurally rendered performers and their audio, with exact ground truth.

take = MarimbaTake(seed=1, duration_s=4, size=(640, 360))
take.write("take1.mp4", fps=30)
take.joints(1.5)["left_wrist"], take.notes, take.picture(1.5), take.sound()

dance = Dance(bpm=108, drift_s=0.12)
dance.beats, dance.accents
"""

from segue.synthetic.dancer import Dance
from segue.synthetic.marimba import MarimbaTake, Note
from segue.synthetic.performance import Performance
from segue.synthetic.portrait import Portrait
from segue.synthetic.voice import Voice

__all__ = ["Dance", "MarimbaTake", "Note", "Performance", "Portrait", "Voice"]
