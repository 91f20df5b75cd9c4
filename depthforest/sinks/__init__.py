"""Where skeletons go: one module a format, each a `base.Sink`.

`outputs` picks the sinks by name, and `run` feeds them from a source and a tracker.
"""
