"""Makes `import oqs` load the liboqs that pqlab built, and nothing else.

Left alone, liboqs-python prefers a system's liboqs, and clones and compiles one if it finds none.
Installing pqlab copies this file into site-packages, with a .pth file that imports it. So it runs at every start
of Python, and imports next to nothing until liboqs-python is asked for.
"""

import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

_MODULE = "oqs.oqs"


class _Loader(SourceFileLoader):
    """Loads liboqs-python while `ctypes` can find no library but pqlab's, which is built first if need be."""

    def exec_module(self, module: ModuleType) -> None:
        import ctypes.util
        import logging
        import warnings

        from pqlab.errors import PqlabError
        from pqlab.toolchain.liboqs import loadable_library

        try:
            library = str(loadable_library())
        except PqlabError as error:
            raise ImportError(str(error)) from None
        find_library = ctypes.util.find_library
        ctypes.util.find_library = lambda name: library
        # It greets on standard output, and warns that liboqs is older than itself; tests cover what pqlab uses.
        logger = logging.getLogger(_MODULE)
        logger.disabled = True
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "liboqs version")
                super().exec_module(module)
        finally:
            logger.disabled = False
            ctypes.util.find_library = find_library


class _Finder:
    """Hands liboqs-python to `_Loader`, and leaves every other module to Python."""

    @staticmethod
    def find_spec(name: str, path: "list[str] | None", target: ModuleType | None = None) -> ModuleSpec | None:
        if name != _MODULE:
            return None
        spec = PathFinder.find_spec(name, path, target)
        if spec and spec.origin:
            spec.loader = _Loader(name, spec.origin)
        return spec


def install() -> None:
    """Put the hook in place. The .pth file calls this."""
    if _Finder not in sys.meta_path:  # type: ignore[comparison-overlap]
        sys.meta_path.insert(0, _Finder)  # type: ignore[arg-type]
