"""What the cells of one column say: numbers, dates, levels, or that a value is missing."""
