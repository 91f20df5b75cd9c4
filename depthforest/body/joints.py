"""The joints that kernels name.

They are NumPy integers: Numba compiles a function again for each Python constant passed to it.
"""

import numpy as np

from depthforest.skeleton import JOINT

PELVIS, SPINE, NECK, HEAD = (np.intp(JOINT[name]) for name in ("pelvis", "spine", "neck", "head"))
LEFT_SHOULDER, RIGHT_SHOULDER = np.intp(JOINT["left_shoulder"]), np.intp(JOINT["right_shoulder"])
LEFT_HIP, RIGHT_HIP = np.intp(JOINT["left_hip"]), np.intp(JOINT["right_hip"])
LEFT_ANKLE, RIGHT_ANKLE = np.intp(JOINT["left_ankle"]), np.intp(JOINT["right_ankle"])
