"""Builds the package with the project's Makefile, so it needs the whole repository around it."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

ROOT = Path(__file__).resolve().parents[2]
# Relative to ROOT, because make cannot take a path with spaces. Naming an earlier build's folder saves compiling.
BUILD = os.environ.get("COUNTERDB_BUILD", "build/pip")
NEEDS = ("counterdb could not be built. It needs make, a C compiler, and the headers of Python and six libraries. On "
         "Debian or Ubuntu: apt install gcc make python3-dev liblz4-dev libxxhash-dev libpcre2-dev zlib1g-dev "
         "libpq-dev libpfm4-dev")


class BuildWithMake(build_ext):  # type: ignore[misc]
    def build_extension(self, extension: Extension) -> None:
        make = ["make", "-s", f"-j{os.cpu_count()}", "python", f"BUILD={BUILD}", f"PYTHON={sys.executable}"]
        if not shutil.which("make") or subprocess.run(make, cwd=ROOT).returncode != 0:
            sys.exit(NEEDS)
        module = Path(self.get_ext_fullpath(extension.name))
        module.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / BUILD / "python/counterdb/counterdb-simulate", module.parent)
        shutil.copy(ROOT / BUILD / "python/counterdb" / module.name, module)
        subprocess.run(["strip", "--strip-debug", module], check=True)


scratch = os.path.relpath(ROOT / BUILD / "setuptools")
os.makedirs(scratch, exist_ok=True)
setup(version=re.findall(r'COUNTERDB_VERSION "(.*)"', (ROOT / "client/counterdb.h").read_text())[0],
      packages=["counterdb"],
      package_data={"counterdb": ["py.typed", "*.pyi"]},
      ext_modules=[Extension("counterdb._native", [])],
      cmdclass={"build_ext": BuildWithMake},
      options={"build": {"build_base": scratch}, "egg_info": {"egg_base": scratch}})
