"""Training of the body model: crops, the cascade's stages, and calibration."""
