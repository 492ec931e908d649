"""Installs the kit on an emulated ARM box, and flashes that box. `make test-arm` runs this."""

import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

import samples
from boxes import WiredBox
from processes import skerry
from skerry.edge import load_bundle

KIT = Path(__file__).parents[2] / "dist/skerry-kit-aarch64.tar.gz"


@pytest.mark.skipif("ARM_PYTHON" not in os.environ, reason="`make test-arm` provides the emulator")
def test_the_kit_installs_offline_and_the_box_takes_a_flash(tmp_path):
    with tarfile.open(KIT) as archive:
        archive.extractall(tmp_path, filter="data")
    skerry("keygen", "-o", tmp_path / "first.key")
    root = tmp_path / "root"
    # With nothing else in its environment, pip knows of no index or cache.
    environment = {"PATH": os.defpath, "ROOT": str(root), "PYTHON": os.environ["ARM_PYTHON"]}
    subprocess.run([tmp_path / "skerry-kit/install.sh", tmp_path / "first.key.pub"], env=environment, check=True)
    assert (root / "etc/skerry/trusted.key.pub").read_text() == (tmp_path / "first.key.pub").read_text()
    shutil.rmtree(tmp_path / "skerry-kit")

    new, settings = samples.other_bundle(), ("--config", root / "etc/skerry/skerry.toml")
    with WiredBox(tmp_path / "box", *settings, command=[root / "usr/local/bin/skerry"]).start() as box:
        assert box.service.ready["vector_path"] == "neon"
        assert "is active" in box.do("flash", box.saved(new)).stdout
        box.hydrophone.write(samples.audio_bytes(3, 1))
        assert box.service.wait_for("ship")["label"] == "SIM-FERRY"
        box.do("rollback")
        assert box.status()["bundle"] == load_bundle().id
