"""The files that steelviz reads and writes."""
