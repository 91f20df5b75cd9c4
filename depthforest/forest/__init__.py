"""Random forests over image patches and rows of bytes. Nothing here knows of bodies."""
