import platform
import shutil
import subprocess
import sys

import numpy as np
import pytest

from speechsquad.components.graph import Graph
from speechsquad.components.runtime import Session

WORST_CASE = """
import sys, numpy, pathlib
from speechsquad.components import runtime
product = runtime.Session(pathlib.Path(sys.argv[1]), 1).run({"x": numpy.ones((8, 64), "f4")})[0]
print(runtime.fast_int8_overflows(), round(float(product.min())), round(float(product.max())))
"""


def product_file(folder, weight):
    graph = Graph()
    graph.output("y", graph.int8_product(graph.input("x", np.float32, [None, len(weight)]), weight))
    graph.save(folder / "product.onnx")
    return folder / "product.onnx"


def test_a_row_is_close_to_the_float_product_whatever_shares_its_call(tmp_path):
    random = np.random.default_rng(0)
    x, weight = random.standard_normal((4, 256), "f4"), random.standard_normal((256, 32), "f4")
    x[1] *= 1000
    session = Session(product_file(tmp_path, weight), 2)
    together, alone = session.run({"x": x})[0][0], session.run({"x": x[:1]})[0][0]
    assert np.array_equal(together, alone) and np.abs(alone - x[0] @ weight).max() < 0.04 * alone.std()


@pytest.mark.skipif(platform.machine() != "x86_64" or not shutil.which("qemu-x86_64"), reason="needs qemu-x86_64")
def test_products_are_exact_on_a_cpu_without_vnni(tmp_path):
    path = product_file(tmp_path, np.ones((64, 32), "f4"))
    output = subprocess.check_output(
        ["qemu-x86_64", "-cpu", "Haswell", sys.executable, "-c", WORST_CASE, path], text=True
    )
    assert output.split() == ["True", "64", "64"]
