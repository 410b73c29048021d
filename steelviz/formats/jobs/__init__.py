"""The folder through which a recorded job and its viewers talk. It loads no Warp."""
