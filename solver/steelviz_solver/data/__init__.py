"""The buffers of a step, by how long they live: plan, inputs, carry and work."""
