"""The engines that take a step, with the collision pipeline and the choice of device."""
