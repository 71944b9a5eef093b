"""An answer in words and as a page, from plain data."""
