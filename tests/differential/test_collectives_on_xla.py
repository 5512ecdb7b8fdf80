"""Quantized tensors across two XLA host devices. The count of devices is fixed when XLA starts, so in a child."""

import json
import os
import subprocess
import sys

import numpy as np

import qdq

RUNNER = """
import json, sys
import jax, numpy as np
from jax.extend import backend
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxlib import xla_client

text, rows = json.load(sys.stdin)
client = backend.get_backend("cpu")
devices = client.local_devices()
options = xla_client.CompileOptions()
options.num_partitions = 2
options.device_assignment = xla_client.DeviceAssignment.create(np.array([[0, 1]]))
options.executable_build_options.use_spmd_partitioning = True
executable = client.compile_and_load(text, xla_client.DeviceList(tuple(devices)), options)
x = jax.device_put(np.array(rows, np.int8), NamedSharding(Mesh(np.array(devices), ("x",)), PartitionSpec("x")))
(shards,) = executable.execute_sharded([x]).disassemble_into_single_device_arrays()
print(json.dumps([np.asarray(shard).tolist() for shard in shards]))
"""
BY_ROWS = '{mhlo.sharding = "{devices=[2,1]<=[2]}"}'
MANUAL = '{mhlo.sharding = "{manual}"}'
CHANNEL = "channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>"
ROWS = np.array([[100, -128, 7], [5, 6, -90], [90, -100, 3], [0, 127, 30]])


def on_two_devices(text):
    environment = os.environ | {"XLA_FLAGS": "--xla_force_host_platform_device_count=2", "JAX_PLATFORMS": "cpu"}
    request = json.dumps([str(qdq.lower(text)), ROWS.tolist()])
    run = subprocess.run([sys.executable, "-c", RUNNER], input=request, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout)


def test_a_sharded_dot_gives_each_device_its_rows():
    text = f"""
    !x = tensor<4x3x!quant.uniform<i8:f32, 0.5:3>>
    !w = tensor<3x2x!quant.uniform<i8:f32, 0.25>>
    !y = tensor<4x2x!quant.uniform<i8:f32, 1.0:-2>>
    module attributes {{mhlo.num_partitions = 2 : i32}} {{
      func.func @main(%x: !x {BY_ROWS}) -> (!y {BY_ROWS}) {{
        %w = "stablehlo.constant"() <{{value = dense<[[1, 2], [3, -4], [5, 6]]> : tensor<3x2xi8>}}> : () -> !w
        %y = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0] {BY_ROWS} : (!x, !w) -> !y
        return %y : !y
      }}
    }}"""
    want = np.rint((ROWS - 3) @ np.array([[1, 2], [3, -4], [5, 6]]) / 8 - 2).clip(-128, 127)
    assert on_two_devices(text) == [want[:2].tolist(), want[2:].tolist()]


def test_an_all_reduce_counts_the_zero_point_once_and_saturates():
    text = f"""
    !q = !quant.uniform<i8:f32, 0.5:3>
    !x = tensor<4x3x!q>
    !half = tensor<2x3x!q>
    module attributes {{mhlo.num_partitions = 2 : i32}} {{
      func.func @main(%x: !x {BY_ROWS}) -> (!x {BY_ROWS}) {{
        %placed = stablehlo.custom_call @Sharding(%x) {BY_ROWS} : (!x) -> !x
        %own = stablehlo.custom_call @SPMDFullToShardShape(%placed) {MANUAL} : (!x) -> !half
        %sum = "stablehlo.all_reduce"(%own) <{{
          {CHANNEL}, replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>, use_global_device_ids
        }}> ({{
        ^bb0(%a: tensor<!q>, %b: tensor<!q>):
          %c = stablehlo.add %a, %b : tensor<!q>
          stablehlo.return %c : tensor<!q>
        }}) : (!half) -> !half
        %kept = stablehlo.custom_call @Sharding(%sum) {MANUAL} : (!half) -> !half
        %y = stablehlo.custom_call @SPMDShardToFullShape(%kept) {BY_ROWS} : (!half) -> !x
        return %y : !x
      }}
    }}"""
    want = (ROWS[:2] + ROWS[2:] - 3).clip(-128, 127).tolist()
    assert on_two_devices(text) == [want, want]
