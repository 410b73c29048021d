"""What can be opened, each as runs."""
