"""`depthforest analyse`: joint angles, repetitions, sit-to-stand and gait from skeletons."""
