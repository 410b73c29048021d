"""What `steelviz attach` adds to the window: the page of a job, and the way back to it."""
