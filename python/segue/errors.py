"""One exception for each of the library's statuses. The message is the library's."""


class Error(Exception):
    """The base of them all."""


class BadArgumentError(Error, ValueError):
    """A missing argument, or one of the wrong shape or type."""


class BadValueError(Error, ValueError):
    """A value such as NaN. On tensors, it is raised by the next wait or read."""


class PastLimitError(Error, ValueError):
    """A size beyond what the library or the device supports."""


class NoDeviceError(Error, RuntimeError):
    """Nothing matches the device that was asked for."""


class OutOfMemoryError(Error, MemoryError):
    """On the host or on the device."""


class DeviceFailedError(Error, RuntimeError):
    """The driver refused a call, or the device was lost."""


class BadFileError(Error, OSError):
    """A file could not be read, written or understood."""
