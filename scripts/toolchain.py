#!/usr/bin/env python3
"""Prints the folder of a tool, after installing it under the user's cache if it is not there.

usage: toolchain.py rabbitmq-VERSION | newest-erlang | plugin-VERSION | linters | sysroot-ARCH | pika | celery | node_modules
"""

import asyncio
import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rabbitmq_json_exchange"

CONDA = {
    # Beams of OTP 25 load on every later release, so the archive is compiled with this one.
    "rabbitmq-3.12.13": ["rabbitmq-server=3.12.13", "erlang=25"],
    "rabbitmq-3.13.7": ["rabbitmq-server=3.13.7", "erlang=26"],
    "rabbitmq-4.1.3": ["rabbitmq-server=4.1.3", "erlang=27"],
    "rabbitmq-4.2.5": ["rabbitmq-server=4.2.5", "erlang=27"],
    "newest-erlang": ["erlang=29"],
    "linters": ["shellcheck", "actionlint"],
    "sysroot-x86_64": ["sysroot_linux-64=2.28"],
    "sysroot-aarch64": ["sysroot_linux-aarch64=2.28"],
}
PYPI = {"rattler": "py-rattler==0.30.2", "pika": "pika==1.5.2", "celery": "celery==5.7.0 backports.zstd==1.9.0"}
# The commits of earlier releases of the plugin.
RELEASES = {"plugin-0.1.0": "42a96c0"}


def run(*command: object, cwd: Path = ROOT) -> None:
    subprocess.run([str(word) for word in command], check=True, stdout=sys.stderr, cwd=cwd)


def install(name: str, folder: Path) -> None:
    if name in CONDA:
        run(ensure("rattler") / "bin/python", __file__, "--conda", folder, *CONDA[name])
    elif name in PYPI:
        venv.create(folder, with_pip=True)
        run(folder / "bin/pip", "install", "--quiet", *PYPI[name].split())
    elif name in RELEASES:
        source, broker = folder / "source", ensure("rabbitmq-3.12.13")
        run("git", "clone", "--quiet", "--shared", "--no-checkout", ROOT, source)
        run("git", "checkout", "--quiet", RELEASES[name], cwd=source)
        # Only its behaviour matters, so it is built for a short wait.
        quickly = [f"CARGO_PROFILE_RELEASE_{key}" for key in ("LTO=off", "OPT_LEVEL=0", "CODEGEN_UNITS=16")]
        path = f"PATH={broker}/bin:{os.environ['PATH']}"
        run("env", "-u", "CARGO_TARGET_DIR", "-u", "MAKEFLAGS", path, *quickly, "make", "dist", f"RABBITMQ_HOME={broker}/lib/rabbitmq", cwd=source)
        shutil.move(source / "plugins", folder)
        shutil.rmtree(source)
    elif name == "node_modules":
        folder.mkdir()
        for manifest in ("package.json", "package-lock.json"):
            shutil.copy(ROOT / manifest, folder)
        run("npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", cwd=folder)
    else:
        sys.exit(__doc__)


def ensure(name: str) -> Path:
    recipe = (ROOT / "package-lock.json").read_text() if name == "node_modules" else (CONDA | PYPI | RELEASES).get(name)
    folder = CACHE / f"{name}-{hashlib.sha256(str(recipe).encode()).hexdigest()[:8]}"
    CACHE.mkdir(parents=True, exist_ok=True)
    # Parallel tests ask at once, and an install may have been interrupted.
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".installed").exists():
            print(f"installing {name} in {folder}", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            install(name, folder)
            (folder / ".installed").touch()
    return folder


async def install_from_conda_forge(folder: str, specs: list) -> None:
    import rattler

    gateway = rattler.Gateway(cache_dir=CACHE / "conda-index")
    records = await rattler.solve(["conda-forge"], specs, gateway, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, folder, cache_dir=CACHE / "conda-packages", show_progress=False)
    # The library's threads can crash an interpreter that shuts down in the ordinary way.
    os._exit(0)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--conda"]:
        asyncio.run(install_from_conda_forge(sys.argv[2], sys.argv[3:]))
    elif len(sys.argv) == 2:
        print(ensure(sys.argv[1]))
    else:
        sys.exit(__doc__)
