"""Frames, geometry, the timeline and transforms, as plain arrays with no Warp."""
