"""One module for each command. Heavy parts load when it runs, so that ``--help`` is quick."""
