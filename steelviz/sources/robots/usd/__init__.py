"""USD: imported by Newton, then brought to SI units."""
