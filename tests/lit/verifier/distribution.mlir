// RUN: qdq-opt %s --split-input-file --verify-diagnostics

// Collectives and transfers. After each valid op come copies that break one constraint each.

func.func @all_gather(%a: tensor<2x3x!quant.uniform<i8:f32, 0.5>>) {
  %0 = "stablehlo.all_gather"(%a) {all_gather_dim = 1, replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>, channel_handle = #stablehlo.channel_handle<handle = 1, type = 0>, use_global_device_ids} : (tensor<2x3x!quant.uniform<i8:f32, 0.5>>) -> tensor<2x6x!quant.uniform<i8:f32, 0.5>>
  return
}

// -----

func.func @all_gather_c1(%a: tensor<2x3x!quant.uniform<i8:f32, 0.5>>) {
  // expected-error @+1 {{all_gather (C1)}}
  %0 = "stablehlo.all_gather"(%a) {all_gather_dim = 2, replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>, channel_handle = #stablehlo.channel_handle<handle = 1, type = 0>, use_global_device_ids} : (tensor<2x3x!quant.uniform<i8:f32, 0.5>>) -> tensor<2x6x!quant.uniform<i8:f32, 0.5>>
  return
}

// -----

func.func @all_gather_c2(%a: tensor<2x3x!quant.uniform<i8:f32, 0.5>>) {
  // expected-error @+1 {{all_gather (C2)}}
  %0 = "stablehlo.all_gather"(%a) {all_gather_dim = 1, replica_groups = dense<[[0, 0]]> : tensor<1x2xi64>, channel_handle = #stablehlo.channel_handle<handle = 1, type = 0>, use_global_device_ids} : (tensor<2x3x!quant.uniform<i8:f32, 0.5>>) -> tensor<2x6x!quant.uniform<i8:f32, 0.5>>
  return
}

// -----

func.func @all_gather_c4(%a: tensor<2x3x!quant.uniform<i8:f32, 0.5>>) {
  // expected-error @+1 {{all_gather (C4)}}
  %0 = "stablehlo.all_gather"(%a) {all_gather_dim = 1, replica_groups = dense<[[0, 2]]> : tensor<1x2xi64>, channel_handle = #stablehlo.channel_handle<handle = 1, type = 0>, use_global_device_ids} : (tensor<2x3x!quant.uniform<i8:f32, 0.5>>) -> tensor<2x6x!quant.uniform<i8:f32, 0.5>>
  return
}

// -----

func.func @all_gather_c5(%a: tensor<2x3x!quant.uniform<i8:f32, 0.5>>) {
  // expected-error @+1 {{all_gather (C5)}}
  %0 = "stablehlo.all_gather"(%a) {all_gather_dim = 1, replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>, channel_handle = #stablehlo.channel_handle<handle = -1, type = 0>, use_global_device_ids} : (tensor<2x3x!quant.uniform<i8:f32, 0.5>>) -> tensor<2x6x!quant.uniform<i8:f32, 0.5>>
  return
}

// -----

func.func @all_gather_c6(%a: tensor<2x3x!quant.uniform<i8:f32, 0.5>>) {
  // expected-error @+1 {{all_gather (C6)}}
  %0 = "stablehlo.all_gather"(%a) {all_gather_dim = 1, replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>, channel_handle = #stablehlo.channel_handle<handle = 1, type = 0>, use_global_device_ids} : (tensor<2x3x!quant.uniform<i8:f32, 0.5>>) -> tensor<2x7x!quant.uniform<i8:f32, 0.5>>
  return
}

// -----

func.func @all_gather_c6(%a: tensor<2x3x!quant.uniform<i8:f32, 0.5>>) {
  // expected-error @+1 {{all_gather (C6)}}
  %0 = "stablehlo.all_gather"(%a) {all_gather_dim = 1, replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>, channel_handle = #stablehlo.channel_handle<handle = 1, type = 0>, use_global_device_ids} : (tensor<2x3x!quant.uniform<i8:f32, 0.5>>) -> tensor<2x6x!quant.uniform<i8:f32, 0.25>>
  return
}

// -----

func.func @all_gather_has_rank_1(%a: tensor<2x3x!quant.uniform<i8:f32, 0.5>>) {
  // expected-error @+1 {{has rank 1}}
  %0 = "stablehlo.all_gather"(%a) {all_gather_dim = 1, replica_groups = dense<[0, 1]> : tensor<2xi64>, channel_handle = #stablehlo.channel_handle<handle = 1, type = 0>, use_global_device_ids} : (tensor<2x3x!quant.uniform<i8:f32, 0.5>>) -> tensor<2x6x!quant.uniform<i8:f32, 0.5>>
  return
}

// -----

func.func @all_gather(%a: tensor<2xf32>) {
  %0 = "stablehlo.all_gather"(%a) {all_gather_dim = 0, replica_groups = #stablehlo.replica_group_mesh_axes<mesh = @mesh, axes = [#stablehlo.axis_ref<name = "x">]>} : (tensor<2xf32>) -> tensor<4xf32>
  return
}
sdy.mesh @mesh = <["x"=2]>

// -----

func.func @all_gather_there_is_no_mesh(%a: tensor<2xf32>) {
  // expected-error @+1 {{there is no mesh}}
  %0 = "stablehlo.all_gather"(%a) {all_gather_dim = 0, replica_groups = #stablehlo.replica_group_mesh_axes<mesh = @other, axes = [#stablehlo.axis_ref<name = "x">]>} : (tensor<2xf32>) -> tensor<4xf32>
  return
}
sdy.mesh @mesh = <["x"=2]>

// -----

func.func @all_reduce(%a: tensor<4xf16>) {
  %0 = "stablehlo.all_reduce"(%a) ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.add %x, %y : tensor<f32>
    stablehlo.return %z : tensor<f32>
  }) {replica_groups = dense<[[0, 2], [1, -1]]> : tensor<2x2xi64>} : (tensor<4xf16>) -> tensor<4xf32>
  return
}

// -----

func.func @all_reduce_c1(%a: tensor<4xf16>) {
  // expected-error @+1 {{all_reduce (C1)}}
  %0 = "stablehlo.all_reduce"(%a) ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.add %x, %y : tensor<f32>
    stablehlo.return %z : tensor<f32>
  }) {replica_groups = dense<[[0, 2], [1, 1]]> : tensor<2x2xi64>} : (tensor<4xf16>) -> tensor<4xf32>
  return
}

// -----

func.func @all_reduce_c3(%a: tensor<4xf16>) {
  // expected-error @+1 {{all_reduce (C3)}}
  %0 = "stablehlo.all_reduce"(%a) ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.add %x, %y : tensor<f32>
    stablehlo.return %z : tensor<f32>
  }) {replica_groups = dense<[[0, 2], [3, -1]]> : tensor<2x2xi64>} : (tensor<4xf16>) -> tensor<4xf32>
  return
}

// -----

func.func @all_reduce_c4(%a: tensor<4xf16>) {
  // expected-error @+1 {{all_reduce (C4)}}
  %0 = "stablehlo.all_reduce"(%a) ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.add %x, %y : tensor<f32>
    stablehlo.return %z : tensor<f32>
  }) {replica_groups = dense<[[0, 2], [1, -1]]> : tensor<2x2xi64>, use_global_device_ids} : (tensor<4xf16>) -> tensor<4xf32>
  return
}

// -----

func.func @all_reduce_c5(%a: tensor<4xf16>) {
  // expected-error @+1 {{all_reduce (C5)}}
  %0 = "stablehlo.all_reduce"(%a) ({
  ^bb0(%x: tensor<i32>, %y: tensor<i32>):
    %z = stablehlo.add %x, %y : tensor<i32>
    stablehlo.return %z : tensor<i32>
  }) {replica_groups = dense<[[0, 2], [1, -1]]> : tensor<2x2xi64>} : (tensor<4xf16>) -> tensor<4xf32>
  return
}

// -----

func.func @all_reduce_c6(%a: tensor<4xf16>) {
  // expected-error @+1 {{all_reduce (C6)}}
  %0 = "stablehlo.all_reduce"(%a) ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.add %x, %y : tensor<f32>
    stablehlo.return %z : tensor<f32>
  }) {replica_groups = dense<[[0, 2], [1, -1]]> : tensor<2x2xi64>} : (tensor<4xf16>) -> tensor<2xf32>
  return
}

// -----

func.func @all_reduce_c7(%a: tensor<4xf16>) {
  // expected-error @+1 {{all_reduce (C7)}}
  %0 = "stablehlo.all_reduce"(%a) ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.add %x, %y : tensor<f32>
    stablehlo.return %z : tensor<f32>
  }) {replica_groups = dense<[[0, 2], [1, -1]]> : tensor<2x2xi64>} : (tensor<4xf16>) -> tensor<4xf16>
  return
}

// -----

func.func @all_to_all(%a: tensor<3x4xi8>) {
  %0 = "stablehlo.all_to_all"(%a) {split_dimension = 1, concat_dimension = 0, split_count = 2, replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>} : (tensor<3x4xi8>) -> tensor<6x2xi8>
  return
}

// -----

func.func @all_to_all_c1(%a: tensor<3x4xi8>) {
  // expected-error @+1 {{all_to_all (C1)}}
  %0 = "stablehlo.all_to_all"(%a) {split_dimension = 2, concat_dimension = 0, split_count = 2, replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>} : (tensor<3x4xi8>) -> tensor<6x2xi8>
  return
}

// -----

func.func @all_to_all_c2(%a: tensor<3x5xi8>) {
  // expected-error @+1 {{all_to_all (C2)}}
  %0 = "stablehlo.all_to_all"(%a) {split_dimension = 1, concat_dimension = 0, split_count = 2, replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>} : (tensor<3x5xi8>) -> tensor<6x2xi8>
  return
}

// -----

func.func @all_to_all_c3(%a: tensor<3x4xi8>) {
  // expected-error @+1 {{all_to_all (C3)}}
  %0 = "stablehlo.all_to_all"(%a) {split_dimension = 1, concat_dimension = 2, split_count = 2, replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>} : (tensor<3x4xi8>) -> tensor<6x2xi8>
  return
}

// -----

func.func @all_to_all_c8(%a: tensor<3x4xi8>) {
  // expected-error @+1 {{all_to_all (C8)}}
  %0 = "stablehlo.all_to_all"(%a) {split_dimension = 1, concat_dimension = 0, split_count = 4, replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>} : (tensor<3x4xi8>) -> tensor<6x2xi8>
  return
}

// -----

func.func @all_to_all_c9(%a: tensor<3x4xi8>) {
  // expected-error @+1 {{all_to_all (C9)}}
  %0 = "stablehlo.all_to_all"(%a) {split_dimension = 1, concat_dimension = 0, split_count = 2, replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>} : (tensor<3x4xi8>) -> tensor<3x4xi8>
  return
}

// -----

func.func @reduce_scatter(%a: tensor<3x4xi32>) {
  %0 = "stablehlo.reduce_scatter"(%a) ({
  ^bb0(%x: tensor<i32>, %y: tensor<i32>):
    %z = stablehlo.add %x, %y : tensor<i32>
    stablehlo.return %z : tensor<i32>
  }) {scatter_dimension = 1, replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>} : (tensor<3x4xi32>) -> tensor<3x2xi32>
  return
}

// -----

func.func @reduce_scatter_c2(%a: tensor<3x4xi32>) {
  // expected-error @+1 {{reduce_scatter (C2)}}
  %0 = "stablehlo.reduce_scatter"(%a) ({
  ^bb0(%x: tensor<i32>, %y: tensor<i32>):
    %z = stablehlo.add %x, %y : tensor<i32>
    stablehlo.return %z : tensor<i32>
  }) {scatter_dimension = 2, replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>} : (tensor<3x4xi32>) -> tensor<3x2xi32>
  return
}

// -----

func.func @reduce_scatter_c7(%a: tensor<3x4xi32>) {
  // expected-error @+1 {{reduce_scatter (C7)}}
  %0 = "stablehlo.reduce_scatter"(%a) ({
  ^bb0(%x: tensor<i8>, %y: tensor<i8>):
    %z = stablehlo.add %x, %y : tensor<i8>
    stablehlo.return %z : tensor<i8>
  }) {scatter_dimension = 1, replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>} : (tensor<3x4xi32>) -> tensor<3x2xi32>
  return
}

// -----

func.func @reduce_scatter_c8(%a: tensor<3x4xi32>) {
  // expected-error @+1 {{reduce_scatter (C8)}}
  %0 = "stablehlo.reduce_scatter"(%a) ({
  ^bb0(%x: tensor<i32>, %y: tensor<i32>):
    %z = stablehlo.add %x, %y : tensor<i32>
    stablehlo.return %z : tensor<i32>
  }) {scatter_dimension = 1, replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>} : (tensor<3x4xi32>) -> tensor<3x3xi32>
  return
}

// -----

func.func @reduce_scatter_c9(%a: tensor<3x4xi32>) {
  // expected-error @+1 {{reduce_scatter (C9)}}
  %0 = "stablehlo.reduce_scatter"(%a) ({
  ^bb0(%x: tensor<i32>, %y: tensor<i32>):
    %z = stablehlo.add %x, %y : tensor<i32>
    stablehlo.return %z : tensor<i32>
  }) {scatter_dimension = 1, replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>} : (tensor<3x4xi32>) -> tensor<3x2xi64>
  return
}

// -----

func.func @collective_broadcast(%a: tensor<2xf32>) {
  %0 = "stablehlo.collective_broadcast"(%a) {replica_groups = dense<[[2, 1]]> : tensor<1x2xi64>} : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @collective_broadcast_c1(%a: tensor<2xf32>) {
  // expected-error @+1 {{collective_broadcast (C1)}}
  %0 = "stablehlo.collective_broadcast"(%a) {replica_groups = dense<[[1, 1]]> : tensor<1x2xi64>} : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @collective_broadcast_c3(%a: tensor<2xf32>) {
  // expected-error @+1 {{collective_broadcast (C3)}}
  %0 = "stablehlo.collective_broadcast"(%a) {replica_groups = dense<[[2, 1]]> : tensor<1x2xi64>} : (tensor<2xf32>) -> tensor<3xf32>
  return
}

// -----

func.func @collective_permute(%a: tensor<2xf32>) {
  %0 = "stablehlo.collective_permute"(%a) {source_target_pairs = dense<[[0, 1], [1, 2]]> : tensor<2x2xi64>} : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @collective_permute_c1(%a: tensor<2xf32>) {
  // expected-error @+1 {{collective_permute (C1)}}
  %0 = "stablehlo.collective_permute"(%a) {source_target_pairs = dense<0> : tensor<1x3xi64>} : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @collective_permute_c2(%a: tensor<2xf32>) {
  // expected-error @+1 {{collective_permute (C2)}}
  %0 = "stablehlo.collective_permute"(%a) {source_target_pairs = dense<[[0, 1], [0, 2]]> : tensor<2x2xi64>} : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @collective_permute_c3(%a: tensor<2xf32>) {
  // expected-error @+1 {{collective_permute (C3)}}
  %0 = "stablehlo.collective_permute"(%a) {source_target_pairs = dense<[[0, 1], [1, 1]]> : tensor<2x2xi64>} : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @collective_permute_c5(%a: tensor<2xf32>) {
  // expected-error @+1 {{collective_permute (C5)}}
  %0 = "stablehlo.collective_permute"(%a) {source_target_pairs = dense<[[0, 1], [1, 2]]> : tensor<2x2xi64>} : (tensor<2xf32>) -> tensor<2xi32>
  return
}

// -----

func.func @replica_id() {
  %0 = stablehlo.replica_id : tensor<ui32>
  return
}

// -----

func.func @replica_id_result_must_be() {
  // expected-error @+1 {{result must be}}
  %0 = stablehlo.replica_id : tensor<i32>
  return
}

// -----

func.func @after_all(%a: !stablehlo.token) {
  %0 = "stablehlo.after_all"(%a) : (!stablehlo.token) -> !stablehlo.token
  return
}

// -----

func.func @after_all_must_be_a_token(%a: tensor<f32>) {
  // expected-error @+1 {{must be a token}}
  %0 = "stablehlo.after_all"(%a) : (tensor<f32>) -> !stablehlo.token
  return
}

// -----

func.func @infeed(%a: !stablehlo.token) {
  %0:2 = "stablehlo.infeed"(%a) {layout = [[0]]} : (!stablehlo.token) -> (tensor<2xf32>, !stablehlo.token)
  return
}

// -----

func.func @infeed_c3(%a: !stablehlo.token) {
  // expected-error @+1 {{infeed (C3)}}
  %0:2 = "stablehlo.infeed"(%a) {layout = [[0]]} : (!stablehlo.token) -> (tensor<2xf32>, tensor<f32>)
  return
}

// -----

func.func @infeed_layout_has_2_entries(%a: !stablehlo.token) {
  // expected-error @+1 {{layout has 2 entries}}
  %0:2 = "stablehlo.infeed"(%a) {layout = [[0], [0]]} : (!stablehlo.token) -> (tensor<2xf32>, !stablehlo.token)
  return
}

// -----

func.func @outfeed(%a: tensor<2xf32>, %b: !stablehlo.token) {
  %0 = "stablehlo.outfeed"(%a, %b) : (tensor<2xf32>, !stablehlo.token) -> !stablehlo.token
  return
}

// -----

func.func @send(%a: tensor<2xf32>, %b: !stablehlo.token) {
  %0 = "stablehlo.send"(%a, %b) {channel_handle = #stablehlo.channel_handle<handle = 1, type = 2>, is_host_transfer = true} : (tensor<2xf32>, !stablehlo.token) -> !stablehlo.token
  return
}

// -----

func.func @send_c1(%a: tensor<2xf32>, %b: !stablehlo.token) {
  // expected-error @+1 {{send (C1)}}
  %0 = "stablehlo.send"(%a, %b) {channel_handle = #stablehlo.channel_handle<handle = 1, type = 2>, is_host_transfer = false} : (tensor<2xf32>, !stablehlo.token) -> !stablehlo.token
  return
}

// -----

func.func @recv(%a: !stablehlo.token) {
  %0:2 = "stablehlo.recv"(%a) {channel_handle = #stablehlo.channel_handle<handle = 1, type = 3>, is_host_transfer = true} : (!stablehlo.token) -> (tensor<2xf32>, !stablehlo.token)
  return
}

// -----

func.func @recv_c1(%a: !stablehlo.token) {
  // expected-error @+1 {{recv (C1)}}
  %0:2 = "stablehlo.recv"(%a) {channel_handle = #stablehlo.channel_handle<handle = 1, type = 2>, is_host_transfer = true} : (!stablehlo.token) -> (tensor<2xf32>, !stablehlo.token)
  return
}

// -----

func.func @recv_c4(%a: !stablehlo.token) {
  // expected-error @+1 {{recv (C4)}}
  %0:2 = "stablehlo.recv"(%a) {channel_handle = #stablehlo.channel_handle<handle = 1, type = 3>, is_host_transfer = true} : (!stablehlo.token) -> (!stablehlo.token, !stablehlo.token)
  return
}

// -----

func.func @async_start_must_hold_one_collective(%a: tensor<4xf32>) {
  // expected-error @+1 {{must hold one collective}}
  %0 = "stablehlo.async_start"(%a) ({
  ^bb0(%x: tensor<4xf32>):
    %y = stablehlo.reverse %x, dims = [0] : tensor<4xf32>
    stablehlo.return %y : tensor<4xf32>
  }) : (tensor<4xf32>) -> !stablehlo.future<tensor<4xf32>>
  return
}

// -----

func.func @async_start(%a: tensor<4xf32>) {
  %0 = "stablehlo.async_start"(%a) ({
  ^bb0(%x: tensor<4xf32>):
    %y = stablehlo.slice %x [0:2] : (tensor<4xf32>) -> tensor<2xf32>
    stablehlo.return %y : tensor<2xf32>
  }) : (tensor<4xf32>) -> !stablehlo.future<tensor<2xf32>>
  return
}

// -----

func.func @async_start_must_take_the_operands_and_return(%a: tensor<4xf32>) {
  // expected-error @+1 {{must take the operands and return}}
  %0 = "stablehlo.async_start"(%a) ({
  ^bb0(%x: tensor<4xf32>):
    %y = stablehlo.slice %x [0:2] : (tensor<4xf32>) -> tensor<2xf32>
    stablehlo.return %y : tensor<2xf32>
  }) : (tensor<4xf32>) -> !stablehlo.future<tensor<4xf32>>
  return
}

// -----

func.func @async_done(%a: !stablehlo.future<tensor<2xf32>>) {
  %0 = "stablehlo.async_done"(%a) : (!stablehlo.future<tensor<2xf32>>) -> tensor<2xf32>
  return
}

// -----

func.func @async_done_does_not_give(%a: !stablehlo.future<tensor<2xf32>>) {
  // expected-error @+1 {{does not give}}
  %0 = "stablehlo.async_done"(%a) : (!stablehlo.future<tensor<2xf32>>) -> tensor<3xf32>
  return
}
