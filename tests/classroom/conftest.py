collect_ignore = ["stored"]  # its notebooks are data, and not for nbval to run
