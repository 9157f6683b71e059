"""Motion-beat detection, and the time map that aligns a dance with music (M2Beats)."""
