"""A trained policy as a controller: a network, what it observes, and the servos that it drives."""
