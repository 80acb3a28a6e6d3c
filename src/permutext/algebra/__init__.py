"""The binding algebra: random vectors, their operations, associative memories and tensors.

Vectors lie along the last axis of an array, and the other axes broadcast.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
