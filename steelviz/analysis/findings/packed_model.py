"""A model's arrays as the kernels of `steelviz.sim.measures` take them."""

from collections.abc import Mapping

import numpy as np

from steelviz.analysis.findings.model_facts import ModelFacts
from steelviz.sim.data.transforms import Array
from steelviz.sim.measures.data import Axes, Bodies, Dofs
from steelviz.sim.measures.launching import pack


class PackedModel:
    def __init__(self, facts: ModelFacts, model: Mapping[str, Array]) -> None:
        weighed = model["body_mass"] * (model["steel.disable_gravity"] == 0)
        self.weight = weighed[:, None] * model["gravity"][facts.bodies.world].astype(np.float64)
        self.bodies = pack(
            Bodies,
            world=np.append(facts.bodies.world.clip(min=0), 0),
            parent=facts.parent,
            tree=facts.tree,
            responds=facts.responds,
            size=facts.size,
            length=facts.length,
            mass=model["body_mass"],
            com=model["body_com"],
            inertia=model["body_inertia"],
            weight=self.weight,
        )
        self.dofs = pack(
            Dofs,
            body=facts.dof_body,
            is_free=facts.dof_is_free,
            scale=facts.dof_scale(np.arange(len(facts.dof_body))),
            armature=model["joint_armature"],
        )
        axes, limit = facts.axes, model["joint_effort_limit"][facts.axes]
        self.effort_limit = np.where(limit > 0.0, limit, np.inf)  # of each axis
        self.axes = pack(
            Axes,
            dof=axes,
            coord=facts.axis_coords,
            scale=facts.axis_scale,
            lower=model["joint_limit_lower"][axes],
            upper=model["joint_limit_upper"][axes],
            ke=model["joint_target_ke"][axes],
            kd=model["joint_target_kd"][axes],
            effort_limit=self.effort_limit,
            stiffness=model["joint_stiffness"][axes],
            rest_q=model["joint_rest_q"][facts.axis_coords],
        )
