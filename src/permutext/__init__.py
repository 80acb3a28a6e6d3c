"""Word meaning and word order from streaming text."""

import lazy_loader

__version__ = "0.2.0"

# The names in __init__.pyi are imported on first use, so that a query on stored vectors never
# loads the compiler. Subpackages are left out of `import *` and `help`, since some need an extra.
__getattr__, _, _exported_names = lazy_loader.attach_stub(__name__, __file__)
__all__ = sorted(set(_exported_names) - {"algebra", "experiments", "plots", "sklearn", "workbench"})


def __dir__() -> list[str]:
    return __all__
