"""The error that users can mend themselves."""


class KhutwaError(Exception):
    """Names a cause and its remedy. The command line prints it without a traceback."""
