"""Opens scenes, robots, scripts, replays and saved runs as runs."""
