import json
import os
import subprocess
import sys
import zipfile

from tests.command import THRIFTY
from tests.support import ROOT


def test_the_wheel_holds_every_config_and_runs_outside_the_checkout(tmp_path):
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    configs = {f"speechsquad/{path.relative_to(ROOT)}" for path in (ROOT / "conf").glob("*/*.yaml")}
    assert configs <= set(zipfile.ZipFile(wheel).namelist()) and "speechsquad/conf/sweep/ablation.yaml" in configs

    site = tmp_path / "site"
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--target", site, wheel], check=True
    )
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site), "MLFLOW_TRACKING_URI": ""}}
    where = subprocess.check_output(
        [sys.executable, "-c", "import speechsquad; print(speechsquad.__file__)"], **options
    )
    assert where.decode().startswith(str(site))
    words = "questions=2", "streams=2", "hydra.run.dir=run", *THRIFTY
    subprocess.run([site / "bin/speechsquad", *words], check=True, **options)
    assert json.loads((tmp_path / "run/summary.json").read_text())["answered"] == 2
