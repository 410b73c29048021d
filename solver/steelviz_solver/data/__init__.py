"""The buffers of a step, by how long they live: plan, given, carry and work."""
