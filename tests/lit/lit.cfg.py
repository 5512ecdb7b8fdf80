"""Run one test with `lit -v tests/lit/AREA/FILE.mlir`, or all of them through pytest."""

import os
import sysconfig

import lit.formats

config = globals()["config"]
config.name = "qdq"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir"]
config.excludes = ["Inputs"]
config.environment["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), config.environment["PATH"]])
config.environment["PYTHONPATH"] = os.environ.get("PYTHONPATH", "")
