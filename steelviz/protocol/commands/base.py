"""What all commands share."""

from typing import ClassVar, Generic, TypeVar

T = TypeVar("T")


class Command(Generic[T]):
    """A frozen dataclass that asks for something. `T` is the type of its answer."""

    what: ClassVar[str] = "Working"  # is shown if it takes long
    needs_source: ClassVar[bool] = True  # it is dropped if another source has been opened since


class Question(Command[T]):
    """A command that a panel sends by itself, so that the user need not hear if it is dropped."""
