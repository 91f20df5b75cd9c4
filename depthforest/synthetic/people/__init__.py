"""Bodies, clothes, poses and motion."""
