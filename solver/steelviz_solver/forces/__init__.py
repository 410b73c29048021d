"""What only some models have: cone limits, passive forces of joints, actuators and a fluid.

Each has a kernel of its own, which only a model that has it compiles and launches.
"""
