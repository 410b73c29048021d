"""Describes one `steel:` attribute of a model."""

from typing import NamedTuple

import newton


class Attribute(NamedTuple):
    """Describes one `steel:` attribute of the model.

    With a frequency such as "steel:pair" it is a column of that table, and its name begins with the
    table's. A table is empty unless a model adds entries, so other models pay nothing for it.
    """

    name: str
    frequency: newton.Model.AttributeFrequency | str
    default: float | bool | tuple[float, ...]
    usd_name: str | None
    help: str
    # What its values are indices of: "shape", "joint_dof" or the like, or an earlier table, such as
    # "steel:pair". Copies of a model shift them.
    references: str | None = None
    in_newton: bool = False  # Newton's solver has it too
    usd_in_degrees: bool = False

    @property
    def is_column(self) -> bool:
        """Whether it belongs to a table."""
        return isinstance(self.frequency, str)

    @property
    def owner(self) -> str:
        """The kind of part that names an entry: "body", "shape", "joint", or its table's name."""
        name: str = getattr(self.frequency, "name", self.frequency)
        return name.lower().removeprefix("steel:").removesuffix("_dof")
