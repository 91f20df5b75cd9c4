"""One person over time: a kinematic body fitted to their joints, live or with hindsight."""
