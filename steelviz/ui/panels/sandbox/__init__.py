"""The Sandbox and Worlds panels."""
