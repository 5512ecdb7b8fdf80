// RUN: qdq-opt %s --split-input-file --verify-diagnostics

// Ops that apply a region to elements. After each valid op come copies that break one constraint each.

func.func @reduce(%a: tensor<2x3x!quant.uniform<i8:f32, 0.5>>, %b: tensor<!quant.uniform<i8:f32, 0.5>>) {
  %0 = "stablehlo.reduce"(%a, %b) ({
  ^bb0(%x: tensor<!quant.uniform<i32:f32, 0.5>>, %y: tensor<!quant.uniform<i32:f32, 0.5>>):
    %z = stablehlo.add %x, %y : tensor<!quant.uniform<i32:f32, 0.5>>
    stablehlo.return %z : tensor<!quant.uniform<i32:f32, 0.5>>
  }) {dimensions = array<i64: 1>} : (tensor<2x3x!quant.uniform<i8:f32, 0.5>>, tensor<!quant.uniform<i8:f32, 0.5>>) -> tensor<2x!quant.uniform<i32:f32, 0.5>>
  return
}

// -----

func.func @reduce_c4(%a: tensor<2x3x!quant.uniform<i8:f32, 0.5>>, %b: tensor<!quant.uniform<i8:f32, 0.5>>) {
  // expected-error @+1 {{reduce (C4)}}
  %0 = "stablehlo.reduce"(%a, %b) ({
  ^bb0(%x: tensor<!quant.uniform<i32:f32, 0.5>>, %y: tensor<!quant.uniform<i32:f32, 0.5>>):
    %z = stablehlo.add %x, %y : tensor<!quant.uniform<i32:f32, 0.5>>
    stablehlo.return %z : tensor<!quant.uniform<i32:f32, 0.5>>
  }) {dimensions = array<i64: 2>} : (tensor<2x3x!quant.uniform<i8:f32, 0.5>>, tensor<!quant.uniform<i8:f32, 0.5>>) -> tensor<2x!quant.uniform<i32:f32, 0.5>>
  return
}

// -----

func.func @reduce_c5(%a: tensor<2x3x!quant.uniform<i8:f32, 0.5>>, %b: tensor<!quant.uniform<i8:f32, 0.5>>) {
  // expected-error @+1 {{reduce (C5)}}
  %0 = "stablehlo.reduce"(%a, %b) ({
  ^bb0(%x: tensor<!quant.uniform<i32:f32, 0.5>>, %y: tensor<!quant.uniform<i32:f32, 0.5>>):
    %z = stablehlo.add %x, %y : tensor<!quant.uniform<i32:f32, 0.5>>
    stablehlo.return %z : tensor<!quant.uniform<i32:f32, 0.5>>
  }) {dimensions = array<i64: 1, 1>} : (tensor<2x3x!quant.uniform<i8:f32, 0.5>>, tensor<!quant.uniform<i8:f32, 0.5>>) -> tensor<2x!quant.uniform<i32:f32, 0.5>>
  return
}

// -----

func.func @reduce_c6(%a: tensor<2x3x!quant.uniform<i8:f32, 0.5>>, %b: tensor<!quant.uniform<i8:f32, 0.5>>) {
  // expected-error @+1 {{reduce (C6)}}
  %0 = "stablehlo.reduce"(%a, %b) ({
  ^bb0(%x: tensor<!quant.uniform<i4:f32, 0.5>>, %y: tensor<!quant.uniform<i4:f32, 0.5>>):
    %z = stablehlo.add %x, %y : tensor<!quant.uniform<i4:f32, 0.5>>
    stablehlo.return %z : tensor<!quant.uniform<i4:f32, 0.5>>
  }) {dimensions = array<i64: 1>} : (tensor<2x3x!quant.uniform<i8:f32, 0.5>>, tensor<!quant.uniform<i8:f32, 0.5>>) -> tensor<2x!quant.uniform<i32:f32, 0.5>>
  return
}

// -----

func.func @reduce_c6(%a: tensor<2x3x!quant.uniform<i8:f32, 0.5>>, %b: tensor<!quant.uniform<i8:f32, 0.5>>) {
  // expected-error @+1 {{reduce (C6)}}
  %0 = "stablehlo.reduce"(%a, %b) ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.add %x, %y : tensor<f32>
    stablehlo.return %z : tensor<f32>
  }) {dimensions = array<i64: 1>} : (tensor<2x3x!quant.uniform<i8:f32, 0.5>>, tensor<!quant.uniform<i8:f32, 0.5>>) -> tensor<2x!quant.uniform<i32:f32, 0.5>>
  return
}

// -----

func.func @reduce_c6(%a: tensor<2x3x!quant.uniform<i8:f32, 0.5>>, %b: tensor<1x!quant.uniform<i8:f32, 0.5>>) {
  // expected-error @+1 {{reduce (C6)}}
  %0 = "stablehlo.reduce"(%a, %b) ({
  ^bb0(%x: tensor<!quant.uniform<i32:f32, 0.5>>, %y: tensor<!quant.uniform<i32:f32, 0.5>>):
    %z = stablehlo.add %x, %y : tensor<!quant.uniform<i32:f32, 0.5>>
    stablehlo.return %z : tensor<!quant.uniform<i32:f32, 0.5>>
  }) {dimensions = array<i64: 1>} : (tensor<2x3x!quant.uniform<i8:f32, 0.5>>, tensor<1x!quant.uniform<i8:f32, 0.5>>) -> tensor<2x!quant.uniform<i32:f32, 0.5>>
  return
}

// -----

func.func @reduce_c7(%a: tensor<2x3x!quant.uniform<i8:f32, 0.5>>, %b: tensor<!quant.uniform<i8:f32, 0.5>>) {
  // expected-error @+1 {{reduce (C7)}}
  %0 = "stablehlo.reduce"(%a, %b) ({
  ^bb0(%x: tensor<!quant.uniform<i32:f32, 0.5>>, %y: tensor<!quant.uniform<i32:f32, 0.5>>):
    %z = stablehlo.add %x, %y : tensor<!quant.uniform<i32:f32, 0.5>>
    stablehlo.return %z : tensor<!quant.uniform<i32:f32, 0.5>>
  }) {dimensions = array<i64: 1>} : (tensor<2x3x!quant.uniform<i8:f32, 0.5>>, tensor<!quant.uniform<i8:f32, 0.5>>) -> tensor<3x!quant.uniform<i32:f32, 0.5>>
  return
}

// -----

func.func @reduce_c8(%a: tensor<2x3x!quant.uniform<i8:f32, 0.5>>, %b: tensor<!quant.uniform<i8:f32, 0.5>>) {
  // expected-error @+1 {{reduce (C8)}}
  %0 = "stablehlo.reduce"(%a, %b) ({
  ^bb0(%x: tensor<!quant.uniform<i32:f32, 0.5>>, %y: tensor<!quant.uniform<i32:f32, 0.5>>):
    %z = stablehlo.add %x, %y : tensor<!quant.uniform<i32:f32, 0.5>>
    stablehlo.return %z : tensor<!quant.uniform<i32:f32, 0.5>>
  }) {dimensions = array<i64: 1>} : (tensor<2x3x!quant.uniform<i8:f32, 0.5>>, tensor<!quant.uniform<i8:f32, 0.5>>) -> tensor<2x!quant.uniform<i8:f32, 0.5>>
  return
}

// -----

func.func @reduce(%a: tensor<4xf32>, %b: tensor<?xi32>, %c: tensor<f32>, %d: tensor<i32>) {
  %0:2 = "stablehlo.reduce"(%a, %b, %c, %d) ({
  ^bb0(%w: tensor<f32>, %x: tensor<i32>, %y: tensor<f32>, %z: tensor<i32>):
    stablehlo.return %y, %z : tensor<f32>, tensor<i32>
  }) {dimensions = array<i64: 0>} : (tensor<4xf32>, tensor<?xi32>, tensor<f32>, tensor<i32>) -> (tensor<f32>, tensor<i32>)
  return
}

// -----

func.func @reduce_c1(%a: tensor<4xf32>, %b: tensor<5xi32>, %c: tensor<f32>, %d: tensor<i32>) {
  // expected-error @+1 {{reduce (C1)}}
  %0:2 = "stablehlo.reduce"(%a, %b, %c, %d) ({
  ^bb0(%w: tensor<f32>, %x: tensor<i32>, %y: tensor<f32>, %z: tensor<i32>):
    stablehlo.return %y, %z : tensor<f32>, tensor<i32>
  }) {dimensions = array<i64: 0>} : (tensor<4xf32>, tensor<5xi32>, tensor<f32>, tensor<i32>) -> (tensor<f32>, tensor<i32>)
  return
}

// -----

func.func @reduce_c6(%a: tensor<4xf32>, %b: tensor<?xi32>, %c: tensor<f32>, %d: tensor<i32>) {
  // expected-error @+1 {{reduce (C6)}}
  %0:2 = "stablehlo.reduce"(%a, %b, %c, %d) ({
  ^bb0(%w: tensor<f32>, %x: tensor<i32>, %y: tensor<f32>, %z: tensor<i32>):
    stablehlo.return %y : tensor<f32>
  }) {dimensions = array<i64: 0>} : (tensor<4xf32>, tensor<?xi32>, tensor<f32>, tensor<i32>) -> (tensor<f32>, tensor<i32>)
  return
}

// -----

func.func @reduce_c6(%a: tensor<4xf32>, %b: tensor<?xi32>, %c: tensor<f32>, %d: tensor<i32>) {
  // expected-error @+1 {{reduce (C6)}}
  %0:2 = "stablehlo.reduce"(%a, %b, %c, %d) ({
  ^bb0(%w: tensor<f32>, %x: tensor<i32>, %y: tensor<f32>, %z: tensor<i32>):
    stablehlo.return %z, %y : tensor<i32>, tensor<f32>
  }) {dimensions = array<i64: 0>} : (tensor<4xf32>, tensor<?xi32>, tensor<f32>, tensor<i32>) -> (tensor<f32>, tensor<i32>)
  return
}

// -----

func.func @reduce_window(%a: tensor<8xf32>, %b: tensor<f32>) {
  %0 = "stablehlo.reduce_window"(%a, %b) ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.add %x, %y : tensor<f32>
    stablehlo.return %z : tensor<f32>
  }) {window_dimensions = array<i64: 2>, window_strides = array<i64: 3>, base_dilations = array<i64: 1>, window_dilations = array<i64: 4>, padding = dense<1> : tensor<1x2xi64>} : (tensor<8xf32>, tensor<f32>) -> tensor<2xf32>
  return
}

// -----

func.func @reduce_window_c4(%a: tensor<8xf32>, %b: tensor<f32>) {
  // expected-error @+1 {{reduce_window (C4)}}
  %0 = "stablehlo.reduce_window"(%a, %b) ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.add %x, %y : tensor<f32>
    stablehlo.return %z : tensor<f32>
  }) {window_dimensions = array<i64: 2, 2>, window_strides = array<i64: 3>, base_dilations = array<i64: 1>, window_dilations = array<i64: 4>, padding = dense<1> : tensor<1x2xi64>} : (tensor<8xf32>, tensor<f32>) -> tensor<2xf32>
  return
}

// -----

func.func @reduce_window_c5(%a: tensor<8xf32>, %b: tensor<f32>) {
  // expected-error @+1 {{reduce_window (C5)}}
  %0 = "stablehlo.reduce_window"(%a, %b) ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.add %x, %y : tensor<f32>
    stablehlo.return %z : tensor<f32>
  }) {window_dimensions = array<i64: 0>, window_strides = array<i64: 3>, base_dilations = array<i64: 1>, window_dilations = array<i64: 4>, padding = dense<1> : tensor<1x2xi64>} : (tensor<8xf32>, tensor<f32>) -> tensor<2xf32>
  return
}

// -----

func.func @reduce_window_c6(%a: tensor<8xf32>, %b: tensor<f32>) {
  // expected-error @+1 {{reduce_window (C6)}}
  %0 = "stablehlo.reduce_window"(%a, %b) ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.add %x, %y : tensor<f32>
    stablehlo.return %z : tensor<f32>
  }) {window_dimensions = array<i64: 2>, window_strides = array<i64: 3, 3>, base_dilations = array<i64: 1>, window_dilations = array<i64: 4>, padding = dense<1> : tensor<1x2xi64>} : (tensor<8xf32>, tensor<f32>) -> tensor<2xf32>
  return
}

// -----

func.func @reduce_window_c7(%a: tensor<8xf32>, %b: tensor<f32>) {
  // expected-error @+1 {{reduce_window (C7)}}
  %0 = "stablehlo.reduce_window"(%a, %b) ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.add %x, %y : tensor<f32>
    stablehlo.return %z : tensor<f32>
  }) {window_dimensions = array<i64: 2>, window_strides = array<i64: 0>, base_dilations = array<i64: 1>, window_dilations = array<i64: 4>, padding = dense<1> : tensor<1x2xi64>} : (tensor<8xf32>, tensor<f32>) -> tensor<2xf32>
  return
}

// -----

func.func @reduce_window_c8(%a: tensor<8xf32>, %b: tensor<f32>) {
  // expected-error @+1 {{reduce_window (C8)}}
  %0 = "stablehlo.reduce_window"(%a, %b) ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.add %x, %y : tensor<f32>
    stablehlo.return %z : tensor<f32>
  }) {window_dimensions = array<i64: 2>, window_strides = array<i64: 3>, base_dilations = array<i64: 1, 1>, window_dilations = array<i64: 4>, padding = dense<1> : tensor<1x2xi64>} : (tensor<8xf32>, tensor<f32>) -> tensor<2xf32>
  return
}

// -----

func.func @reduce_window_c9(%a: tensor<8xf32>, %b: tensor<f32>) {
  // expected-error @+1 {{reduce_window (C9)}}
  %0 = "stablehlo.reduce_window"(%a, %b) ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.add %x, %y : tensor<f32>
    stablehlo.return %z : tensor<f32>
  }) {window_dimensions = array<i64: 2>, window_strides = array<i64: 3>, base_dilations = array<i64: 0>, window_dilations = array<i64: 4>, padding = dense<1> : tensor<1x2xi64>} : (tensor<8xf32>, tensor<f32>) -> tensor<2xf32>
  return
}

// -----

func.func @reduce_window_c10(%a: tensor<8xf32>, %b: tensor<f32>) {
  // expected-error @+1 {{reduce_window (C10)}}
  %0 = "stablehlo.reduce_window"(%a, %b) ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.add %x, %y : tensor<f32>
    stablehlo.return %z : tensor<f32>
  }) {window_dimensions = array<i64: 2>, window_strides = array<i64: 3>, base_dilations = array<i64: 1>, window_dilations = array<i64: 4, 4>, padding = dense<1> : tensor<1x2xi64>} : (tensor<8xf32>, tensor<f32>) -> tensor<2xf32>
  return
}

// -----

func.func @reduce_window_c11(%a: tensor<8xf32>, %b: tensor<f32>) {
  // expected-error @+1 {{reduce_window (C11)}}
  %0 = "stablehlo.reduce_window"(%a, %b) ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.add %x, %y : tensor<f32>
    stablehlo.return %z : tensor<f32>
  }) {window_dimensions = array<i64: 2>, window_strides = array<i64: 3>, base_dilations = array<i64: 1>, window_dilations = array<i64: 0>, padding = dense<1> : tensor<1x2xi64>} : (tensor<8xf32>, tensor<f32>) -> tensor<2xf32>
  return
}

// -----

func.func @reduce_window_c12(%a: tensor<8xf32>, %b: tensor<f32>) {
  // expected-error @+1 {{reduce_window (C12)}}
  %0 = "stablehlo.reduce_window"(%a, %b) ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.add %x, %y : tensor<f32>
    stablehlo.return %z : tensor<f32>
  }) {window_dimensions = array<i64: 2>, window_strides = array<i64: 3>, base_dilations = array<i64: 1>, window_dilations = array<i64: 4>, padding = dense<1> : tensor<2xi64>} : (tensor<8xf32>, tensor<f32>) -> tensor<2xf32>
  return
}

// -----

func.func @reduce_window_c13(%a: tensor<8xf32>, %b: tensor<f32>) {
  // expected-error @+1 {{reduce_window (C13)}}
  %0 = "stablehlo.reduce_window"(%a, %b) ({
  ^bb0(%x: tensor<i8>, %y: tensor<i8>):
    %z = stablehlo.add %x, %y : tensor<i8>
    stablehlo.return %z : tensor<i8>
  }) {window_dimensions = array<i64: 2>, window_strides = array<i64: 3>, base_dilations = array<i64: 1>, window_dilations = array<i64: 4>, padding = dense<1> : tensor<1x2xi64>} : (tensor<8xf32>, tensor<f32>) -> tensor<2xf32>
  return
}

// -----

func.func @reduce_window_c15(%a: tensor<8xf32>, %b: tensor<f32>) {
  // expected-error @+1 {{reduce_window (C15)}}
  %0 = "stablehlo.reduce_window"(%a, %b) ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.add %x, %y : tensor<f32>
    stablehlo.return %z : tensor<f32>
  }) {window_dimensions = array<i64: 2>, window_strides = array<i64: 3>, base_dilations = array<i64: 1>, window_dilations = array<i64: 4>, padding = dense<1> : tensor<1x2xi64>} : (tensor<8xf32>, tensor<f32>) -> tensor<3xf32>
  return
}

// -----

func.func @reduce_window_c16(%a: tensor<8xf32>, %b: tensor<f32>) {
  // expected-error @+1 {{reduce_window (C16)}}
  %0 = "stablehlo.reduce_window"(%a, %b) ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.add %x, %y : tensor<f32>
    stablehlo.return %z : tensor<f32>
  }) {window_dimensions = array<i64: 2>, window_strides = array<i64: 3>, base_dilations = array<i64: 1>, window_dilations = array<i64: 4>, padding = dense<1> : tensor<1x2xi64>} : (tensor<8xf32>, tensor<f32>) -> tensor<2xf64>
  return
}

// -----

func.func @select_and_scatter(%a: tensor<4xf32>, %b: tensor<2xf32>, %c: tensor<f32>) {
  %0 = "stablehlo.select_and_scatter"(%a, %b, %c) ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.compare LT, %x, %y : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %z : tensor<i1>
  }, {
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.add %x, %y : tensor<f32>
    stablehlo.return %z : tensor<f32>
  }) {window_dimensions = array<i64: 2>, window_strides = array<i64: 2>} : (tensor<4xf32>, tensor<2xf32>, tensor<f32>) -> tensor<4xf32>
  return
}

// -----

func.func @select_and_scatter_c1(%a: tensor<4xf32>, %b: tensor<2xi32>, %c: tensor<f32>) {
  // expected-error @+1 {{select_and_scatter (C1)}}
  %0 = "stablehlo.select_and_scatter"(%a, %b, %c) ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.compare LT, %x, %y : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %z : tensor<i1>
  }, {
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.add %x, %y : tensor<f32>
    stablehlo.return %z : tensor<f32>
  }) {window_dimensions = array<i64: 2>, window_strides = array<i64: 2>} : (tensor<4xf32>, tensor<2xi32>, tensor<f32>) -> tensor<4xf32>
  return
}

// -----

func.func @select_and_scatter_c2(%a: tensor<4xf32>, %b: tensor<3xf32>, %c: tensor<f32>) {
  // expected-error @+1 {{select_and_scatter (C2)}}
  %0 = "stablehlo.select_and_scatter"(%a, %b, %c) ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.compare LT, %x, %y : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %z : tensor<i1>
  }, {
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.add %x, %y : tensor<f32>
    stablehlo.return %z : tensor<f32>
  }) {window_dimensions = array<i64: 2>, window_strides = array<i64: 2>} : (tensor<4xf32>, tensor<3xf32>, tensor<f32>) -> tensor<4xf32>
  return
}

// -----

func.func @select_and_scatter_c4(%a: tensor<4xf32>, %b: tensor<2xf32>, %c: tensor<f32>) {
  // expected-error @+1 {{select_and_scatter (C4)}}
  %0 = "stablehlo.select_and_scatter"(%a, %b, %c) ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.compare LT, %x, %y : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %z : tensor<i1>
  }, {
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.add %x, %y : tensor<f32>
    stablehlo.return %z : tensor<f32>
  }) {window_strides = array<i64: 2>} : (tensor<4xf32>, tensor<2xf32>, tensor<f32>) -> tensor<4xf32>
  return
}

// -----

func.func @select_and_scatter_c9(%a: tensor<4xf32>, %b: tensor<2xf32>, %c: tensor<f32>) {
  // expected-error @+1 {{select_and_scatter (C9)}}
  %0 = "stablehlo.select_and_scatter"(%a, %b, %c) ({
  ^bb0(%x: tensor<i32>, %y: tensor<i32>):
    %z = stablehlo.compare LT, %x, %y : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %z : tensor<i1>
  }, {
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.add %x, %y : tensor<f32>
    stablehlo.return %z : tensor<f32>
  }) {window_dimensions = array<i64: 2>, window_strides = array<i64: 2>} : (tensor<4xf32>, tensor<2xf32>, tensor<f32>) -> tensor<4xf32>
  return
}

// -----

func.func @select_and_scatter_c9(%a: tensor<4xf32>, %b: tensor<2xf32>, %c: tensor<f32>) {
  // expected-error @+1 {{select_and_scatter (C9)}}
  %0 = "stablehlo.select_and_scatter"(%a, %b, %c) ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.add %x, %y : tensor<f32>
    stablehlo.return %z : tensor<f32>
  }, {
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.add %x, %y : tensor<f32>
    stablehlo.return %z : tensor<f32>
  }) {window_dimensions = array<i64: 2>, window_strides = array<i64: 2>} : (tensor<4xf32>, tensor<2xf32>, tensor<f32>) -> tensor<4xf32>
  return
}

// -----

func.func @select_and_scatter_c10(%a: tensor<4xf32>, %b: tensor<2xf32>, %c: tensor<f32>) {
  // expected-error @+1 {{select_and_scatter (C10)}}
  %0 = "stablehlo.select_and_scatter"(%a, %b, %c) ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.compare LT, %x, %y : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %z : tensor<i1>
  }, {
  ^bb0(%x: tensor<i32>, %y: tensor<i32>):
    %z = stablehlo.add %x, %y : tensor<i32>
    stablehlo.return %z : tensor<i32>
  }) {window_dimensions = array<i64: 2>, window_strides = array<i64: 2>} : (tensor<4xf32>, tensor<2xf32>, tensor<f32>) -> tensor<4xf32>
  return
}

// -----

func.func @select_and_scatter_c11(%a: tensor<4xf32>, %b: tensor<2xf32>, %c: tensor<f32>) {
  // expected-error @+1 {{select_and_scatter (C11)}}
  %0 = "stablehlo.select_and_scatter"(%a, %b, %c) ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.compare LT, %x, %y : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %z : tensor<i1>
  }, {
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.add %x, %y : tensor<f32>
    stablehlo.return %z : tensor<f32>
  }) {window_dimensions = array<i64: 2>, window_strides = array<i64: 2>} : (tensor<4xf32>, tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  return
}

// -----

func.func @select_and_scatter_c12(%a: tensor<4xf32>, %b: tensor<2xf32>, %c: tensor<f32>) {
  // expected-error @+1 {{select_and_scatter (C12)}}
  %0 = "stablehlo.select_and_scatter"(%a, %b, %c) ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.compare LT, %x, %y : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %z : tensor<i1>
  }, {
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.add %x, %y : tensor<f32>
    stablehlo.return %z : tensor<f32>
  }) {window_dimensions = array<i64: 2>, window_strides = array<i64: 2>} : (tensor<4xf32>, tensor<2xf32>, tensor<f32>) -> tensor<4xf16>
  return
}

// -----

func.func @sort(%a: tensor<2x3x!quant.uniform<i8:f32, 0.5>>) {
  %0 = "stablehlo.sort"(%a) ({
  ^bb0(%x: tensor<!quant.uniform<i8:f32, 0.5>>, %y: tensor<!quant.uniform<i8:f32, 0.5>>):
    %z = stablehlo.compare LT, %x, %y : (tensor<!quant.uniform<i8:f32, 0.5>>, tensor<!quant.uniform<i8:f32, 0.5>>) -> tensor<i1>
    stablehlo.return %z : tensor<i1>
  }) {dimension = -2, is_stable = true} : (tensor<2x3x!quant.uniform<i8:f32, 0.5>>) -> tensor<2x3x!quant.uniform<i8:f32, 0.5>>
  return
}

// -----

func.func @sort_c2(%a: tensor<2x3x!quant.uniform<i8:f32, 0.5>>) {
  // expected-error @+1 {{sort (C2)}}
  %0 = "stablehlo.sort"(%a) ({
  ^bb0(%x: tensor<!quant.uniform<i8:f32, 0.5>>, %y: tensor<!quant.uniform<i8:f32, 0.5>>):
    %z = stablehlo.compare LT, %x, %y : (tensor<!quant.uniform<i8:f32, 0.5>>, tensor<!quant.uniform<i8:f32, 0.5>>) -> tensor<i1>
    stablehlo.return %z : tensor<i1>
  }) {dimension = -2, is_stable = true} : (tensor<2x3x!quant.uniform<i8:f32, 0.5>>) -> tensor<3x2x!quant.uniform<i8:f32, 0.5>>
  return
}

// -----

func.func @sort_c4(%a: tensor<2x3x!quant.uniform<i8:f32, 0.5>>) {
  // expected-error @+1 {{sort (C4)}}
  %0 = "stablehlo.sort"(%a) ({
  ^bb0(%x: tensor<!quant.uniform<i8:f32, 0.5>>, %y: tensor<!quant.uniform<i8:f32, 0.5>>):
    %z = stablehlo.compare LT, %x, %y : (tensor<!quant.uniform<i8:f32, 0.5>>, tensor<!quant.uniform<i8:f32, 0.5>>) -> tensor<i1>
    stablehlo.return %z : tensor<i1>
  }) {dimension = 2, is_stable = true} : (tensor<2x3x!quant.uniform<i8:f32, 0.5>>) -> tensor<2x3x!quant.uniform<i8:f32, 0.5>>
  return
}

// -----

func.func @sort_c5(%a: tensor<2x3x!quant.uniform<i8:f32, 0.5>>) {
  // expected-error @+1 {{sort (C5)}}
  %0 = "stablehlo.sort"(%a) ({
  ^bb0(%x: tensor<!quant.uniform<i8:f32, 0.25>>, %y: tensor<!quant.uniform<i8:f32, 0.25>>):
    %z = stablehlo.compare LT, %x, %y : (tensor<!quant.uniform<i8:f32, 0.25>>, tensor<!quant.uniform<i8:f32, 0.25>>) -> tensor<i1>
    stablehlo.return %z : tensor<i1>
  }) {dimension = -2, is_stable = true} : (tensor<2x3x!quant.uniform<i8:f32, 0.5>>) -> tensor<2x3x!quant.uniform<i8:f32, 0.5>>
  return
}

// -----

func.func @sort_c5(%a: tensor<2x3x!quant.uniform<i8:f32, 0.5>>) {
  // expected-error @+1 {{sort (C5)}}
  %0 = "stablehlo.sort"(%a) ({
  ^bb0(%x: tensor<!quant.uniform<i8:f32, 0.5>>, %y: tensor<!quant.uniform<i8:f32, 0.5>>):
    %z = stablehlo.add %x, %y : tensor<!quant.uniform<i8:f32, 0.5>>
    stablehlo.return %z : tensor<!quant.uniform<i8:f32, 0.5>>
  }) {dimension = -2, is_stable = true} : (tensor<2x3x!quant.uniform<i8:f32, 0.5>>) -> tensor<2x3x!quant.uniform<i8:f32, 0.5>>
  return
}

// -----

func.func @map(%a: tensor<2xf32>, %b: tensor<2xf32>) {
  %0 = "stablehlo.map"(%a, %b) ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.compare LT, %x, %y : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %z : tensor<i1>
  }) {dimensions = array<i64: 0>} : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xi1>
  return
}

// -----

func.func @map_c1(%a: tensor<2xf32>, %b: tensor<2xf32>) {
  // expected-error @+1 {{map (C1)}}
  %0 = "stablehlo.map"(%a, %b) ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.compare LT, %x, %y : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %z : tensor<i1>
  }) {dimensions = array<i64: 0>} : (tensor<2xf32>, tensor<2xf32>) -> tensor<3xi1>
  return
}

// -----

func.func @map_c3(%a: tensor<2xf32>, %b: tensor<2xf32>) {
  // expected-error @+1 {{map (C3)}}
  %0 = "stablehlo.map"(%a, %b) ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.compare LT, %x, %y : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %z : tensor<i1>
  }) {dimensions = array<i64: 1>} : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xi1>
  return
}

// -----

func.func @map_c4(%a: tensor<2xf32>, %b: tensor<2xf32>) {
  // expected-error @+1 {{map (C4)}}
  %0 = "stablehlo.map"(%a, %b) ({
  ^bb0(%x: tensor<f16>, %y: tensor<f16>):
    %z = stablehlo.compare LT, %x, %y : (tensor<f16>, tensor<f16>) -> tensor<i1>
    stablehlo.return %z : tensor<i1>
  }) {dimensions = array<i64: 0>} : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xi1>
  return
}

// -----

func.func @map_c4(%a: tensor<2xf32>, %b: tensor<2xf32>) {
  // expected-error @+1 {{map (C4)}}
  %0 = "stablehlo.map"(%a, %b) ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %z = stablehlo.add %x, %y : tensor<f32>
    stablehlo.return %z : tensor<f32>
  }) {dimensions = array<i64: 0>} : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xi1>
  return
}
