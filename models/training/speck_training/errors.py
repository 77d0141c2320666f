class InputError(Exception):
    """An invalid file or option. The command line prints the message without a traceback."""
