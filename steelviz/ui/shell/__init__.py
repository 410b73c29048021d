"""The frame round the panels: docks, the transport bar and the status bar."""
