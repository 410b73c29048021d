"""What the window shows and does. No Qt."""
