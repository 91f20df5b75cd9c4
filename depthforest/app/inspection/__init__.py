"""`depthforest inspect`: a diagnosis, a picture of each stage, and a first settings file."""
