"""What takes a step: the engines, the collider and the device."""
