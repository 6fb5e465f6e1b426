# The build makes this module from the public headers.
from typing import Any

ffi: Any
PARAMETERS: dict[str, tuple[str, ...]]
