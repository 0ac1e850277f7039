"""The exceptions. Each message names the cause and the cure."""


class RunoffError(Exception):
    """Any failure of runoff or of a runtime."""


class InputError(RunoffError, ValueError):
    """A file, an option or an array is wrong."""


class UnsupportedError(RunoffError):
    """The model is valid, but the runtime does not implement all of it."""


class UnavailableError(RunoffError):
    """The runtime or device is not on this machine."""
