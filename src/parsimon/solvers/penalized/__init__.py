"""The methods that trace a path in alpha."""
