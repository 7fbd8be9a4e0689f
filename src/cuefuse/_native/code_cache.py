"""Compiled loops on disk, in a folder for each version of their sources and each processor.

Numba's own cache looks only at a function's own file, and numbers its entries through an index
that processes overwrite for one another.
"""

import pickle
import secrets
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import caching
from numba.core.runtime import rtsys

from cuefuse.hashing import digest


class CodeCache(caching.FunctionCache):
    def load_overload(self, signature: Any, target_context: Any) -> Any:
        # Numba's own first sets up the whole compiler, which is two fifths of a short job's time.
        rtsys.initialize(target_context)
        try:
            code = pickle.loads(self._file(signature, target_context.codegen()).read_bytes())
        except (OSError, EOFError, pickle.UnpicklingError):
            return None
        return self._impl.rebuild(target_context, code)

    def save_overload(self, signature: Any, result: Any) -> None:
        if self._impl.check_cachable(result):
            file = self._file(signature, result.codegen)
            partial = file.with_name(f".partial-{secrets.token_hex(4)}")
            with suppress(OSError):
                file.parent.mkdir(parents=True, exist_ok=True)
                partial.write_bytes(numba.core.serialize.dumps(self._impl.reduce(result)))
                partial.replace(file)

    def _file(self, signature: Any, codegen: Any) -> Path:
        folder = digest(_sources(), codegen.magic_tuple(), numba.__version__, sys.version)
        name = f"{self._impl.filename_base}-{digest(str(signature))}.nbc"
        return Path(self.cache_path, f"loops-{folder}", name)


@cache
def _sources() -> str:
    """Hash every module with compiled code, since each may take in any other's."""
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    return digest([text for file in files if "compiled" in (text := file.read_text("utf-8"))])
