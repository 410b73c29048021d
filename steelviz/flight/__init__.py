"""The flight recorder: keeps a solver's last seconds, and saves the worlds that go wrong."""

from steelviz.flight.incident import Incident
from steelviz.flight.recorder import FlightRecorder

__all__ = ["FlightRecorder", "Incident"]
