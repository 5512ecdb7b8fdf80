"""Each lit file is one pytest item. lit runs inside pytest's process, which saves starting it for every file."""

import lit.discovery
import lit.LitConfig
import pytest


def pytest_collect_file(file_path, parent):
    if file_path.suffix == ".mlir" and "Inputs" not in file_path.parts:
        return LitFile.from_parent(parent, path=file_path)
    return None


class LitFile(pytest.File):
    def collect(self):
        yield LitItem.from_parent(self, name="lit")


class LitFailure(Exception):
    pass


class LitItem(pytest.Item):
    def runtest(self):
        config = lit.LitConfig.LitConfig(
            progname="lit",
            path=[],
            diagnostic_level="warning",
            useValgrind=False,
            valgrindLeakCheck=False,
            valgrindArgs=[],
            noExecute=False,
            debug=False,
            isWindows=False,
            order="lexical",
            params={},
        )
        (test,) = lit.discovery.find_tests_for_inputs(config, [str(self.path)])
        test.setResult(test.config.test_format.execute(test, config))
        if test.result.code.isFailure:
            raise LitFailure(f"{test.result.code.name}\n{test.result.output}")

    def repr_failure(self, excinfo):
        return str(excinfo.value) if isinstance(excinfo.value, LitFailure) else super().repr_failure(excinfo)

    def reportinfo(self):
        return self.path, 0, self.path.name
