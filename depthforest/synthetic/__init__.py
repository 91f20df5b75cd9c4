"""Labelled depth frames of rendered people: bodies, poses, cameras, sensors and shards."""
