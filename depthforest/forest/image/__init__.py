"""Forests whose tests compare two pixels of an image patch (Shotton et al. 2011)."""
