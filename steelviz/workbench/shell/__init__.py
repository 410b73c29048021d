"""What belongs to the window as a whole: its layouts, the command palette and the manual."""
