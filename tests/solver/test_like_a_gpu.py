"""What goes wrong only on a GPU, shown on the CPU: captured copies, and the order of threads."""

import numpy as np
import pytest
import warp as wp

from like_a_gpu import lay_out_as_on_a_gpu
from rigs import Cfg, G, Rig, add_box, add_parallelogram, at, new_builder


def open_loop():
    builder = new_builder()
    add_parallelogram(builder)
    return builder


@pytest.fixture
def host_memory_is_not_captured(monkeypatch):
    """CUDA's graph keeps only the address of a copy's source, which may be freed by its launch."""
    assign = wp.array.assign

    def assign_as_on_a_gpu(array, values):
        is_freed = array.device.is_capturing and isinstance(values, np.ndarray)
        assign(array, np.zeros_like(values) if is_freed else values)

    monkeypatch.setattr(wp.array, "assign", assign_as_on_a_gpu)


def test_an_option_set_inside_a_capture_holds_at_each_launch(host_memory_is_not_captured):
    captured, eager = Rig(open_loop()), Rig(open_loop())

    def two_steps(rig):
        for iterations in (1, 30):
            rig.solver.iterations = iterations
            rig.step()

    with wp.ScopedCapture() as capture:
        two_steps(captured)
    for _ in range(3):
        wp.capture_launch(capture.graph)
        two_steps(eager)
    assert (captured.qd == eager.qd).all()


def test_an_option_set_inside_a_capture_holds_for_an_eager_step_too():
    captured, eager = Rig(open_loop()), Rig(open_loop(), iterations=1)
    with wp.ScopedCapture():
        captured.solver.iterations = 1
    captured.step(), eager.step()
    assert (captured.qd == eager.qd).all()


def test_it_does_not_matter_which_threads_filled_a_full_contact_buffer(monkeypatch):
    """The CPU takes shapes in order, so two orders of the boxes stand for two orders of threads."""
    lay_out_as_on_a_gpu(monkeypatch)
    speeds = []
    for places in ([0.0, 1.0, 2.0], [2.0, 1.0, 0.0]):
        builder = new_builder(ground=True)
        for x in places:
            add_box(builder, at(x, z=0.05))
        rig = Rig(builder, pipeline={"rigid_contact_max": 5, "verify_buffers": False}).run(1)
        assert rig.solver.constraint_overflow.numpy().all()
        speeds.append(rig.qd.reshape(3, 6)[np.argsort(places)])
    assert (speeds[0] == speeds[1]).all()


def test_the_load_on_a_body_that_worlds_share_is_the_same_in_any_order_of_the_worlds():
    densities = np.random.default_rng(0).uniform(100.0, 9000.0, 40).tolist()
    loads = []
    for order in (densities, densities[:1] + densities[:0:-1]):  # world 0 solves the table
        builder = new_builder()
        table = add_box(builder, at(z=-0.05), half=(1.0, 1.0, 0.05), is_kinematic=True)
        for density in order:
            world = new_builder()
            add_box(world, at(0.3, 0.2, 0.05), cfg=Cfg(density=density))
            builder.add_world(world)
        rig = Rig(builder, observe={"body_parent_f"}).run(5)
        loads.append(rig.read("body_parent_f")[table])
    assert (loads[0] == loads[1]).all()
    assert loads[0][2] == pytest.approx(G * rig.model.body_mass.numpy().sum(), rel=1e-3)


def test_a_step_reads_nothing_back(monkeypatch):
    builder = new_builder(ground=True)
    add_box(builder, at(z=0.05))
    rig = Rig(builder, observe={"contact_f", "body_parent_f"})
    rig.pipeline.collide(rig.state, rig.contacts)
    with monkeypatch.context() as patch:
        patch.setattr(wp.array, "numpy", lambda *_, **__: pytest.fail("it waits for the device"))
        rig.solver.step(rig.state, rig.next, None, rig.contacts, 0.01, observables=rig.seen)
    assert np.abs(rig.read("contact_f")[:, 2]).sum() == pytest.approx(G, rel=1e-2)
