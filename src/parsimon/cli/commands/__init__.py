"""The commands. Heavy parts load when one runs, so that ``--help`` is quick."""
