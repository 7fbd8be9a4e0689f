"""Compiled code on disk must be this source's, and must never be needed."""

import os
import shutil
import subprocess
import sys

from tests.running import CHECKOUT

LOOP = "from cuefuse._native.{0} import inner, compiled\nouter = compiled(lambda: inner())"
INNER = "from cuefuse._native.simd import compiled\ninner = compiled(lambda: {0})"
FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (9, 9)); "


def test_a_change_in_another_file_is_seen_and_a_failed_write_is_no_fault(tmp_path):
    package = shutil.copytree(
        CHECKOUT / "src/cuefuse/_native",
        tmp_path / "cuefuse/_native",
        ignore=lambda *_: ["__pycache__"],
    )
    (tmp_path / "cuefuse/__init__.py").touch()
    shutil.copy(CHECKOUT / "src/cuefuse/hashing.py", tmp_path / "cuefuse")
    (package / "outer.py").write_text(LOOP.format("inner"))

    def result(value, before=""):
        (package / "inner.py").write_text(INNER.format(value))
        script = before + "from cuefuse._native.outer import outer; print(outer())"
        environment = {name: text for name, text in os.environ.items() if name != "NUMBA_CACHE_DIR"}
        return int(
            subprocess.check_output([sys.executable, "-Bc", script], cwd=tmp_path, env=environment)
        )

    assert result(1) == 1 and len(list(package.rglob("*.nbc"))) == 2
    assert result(2, FULL_DISK) == 2 and len(list(package.rglob("*.nbc"))) == 2
