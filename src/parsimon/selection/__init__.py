"""The front door: from a table to the simplest model that the evidence supports."""
