"""`qdq-opt` with only the layout step of `qdq-lower`, which has no name of its own and is left out of `--explain`."""

import sys

from qdq.commands.opt import parse_arguments
from qdq.commands.pass_runner import PassRunner
from qdq_passes.rewriting.passes import Pass
from qdq_passes.transforms.layout import keep_channels_last


class ChannelsLast(Pass):
    name = "channels-last"

    def run(self, module, journal=None):
        keep_channels_last(module, journal)


if __name__ == "__main__":
    sys.exit(PassRunner([ChannelsLast()], parse_arguments(sys.argv[1:])).run())
