// RUN: qdq-opt %s --split-input-file --verify-diagnostics

// Control flow and tuples. After each valid op come copies that break one constraint each.

func.func @if(%a: tensor<i1>, %b: tensor<2xf32>, %c: tensor<?xf32>) {
  %0 = "stablehlo.if"(%a) ({
    stablehlo.return %b : tensor<2xf32>
  }, {
    stablehlo.return %c : tensor<?xf32>
  }) : (tensor<i1>) -> tensor<?xf32>
  return
}

// -----

func.func @if_i1(%a: tensor<2xi1>, %b: tensor<2xf32>, %c: tensor<?xf32>) {
  // expected-error @+1 {{if (I1)}}
  %0 = "stablehlo.if"(%a) ({
    stablehlo.return %b : tensor<2xf32>
  }, {
    stablehlo.return %c : tensor<?xf32>
  }) : (tensor<2xi1>) -> tensor<?xf32>
  return
}

// -----

func.func @if_c1(%a: tensor<i1>, %b: tensor<2xf32>, %c: tensor<?xf32>) {
  // expected-error @+1 {{if (C1)}}
  %0 = "stablehlo.if"(%a) ({
  ^bb0(%x: tensor<f32>):
    stablehlo.return %b : tensor<2xf32>
  }, {
    stablehlo.return %c : tensor<?xf32>
  }) : (tensor<i1>) -> tensor<?xf32>
  return
}

// -----

func.func @if_c2(%a: tensor<i1>, %b: tensor<2xf32>, %c: tensor<?xf32>) {
  // expected-error @+1 {{if (C2)}}
  %0 = "stablehlo.if"(%a) ({
    stablehlo.return %b : tensor<2xf32>
  }, {
    stablehlo.return %a : tensor<i1>
  }) : (tensor<i1>) -> tensor<?xf32>
  return
}

// -----

func.func @if_c3(%a: tensor<i1>, %b: tensor<2xf32>, %c: tensor<?xf32>) {
  // expected-error @+1 {{if (C3)}}
  %0 = "stablehlo.if"(%a) ({
    stablehlo.return %b : tensor<2xf32>
  }, {
    stablehlo.return %c : tensor<?xf32>
  }) : (tensor<i1>) -> tensor<?xf64>
  return
}

// -----

func.func @if_must_end_in_stablehlo_return(%a: tensor<i1>, %b: tensor<2xf32>, %c: tensor<?xf32>) {
  // expected-error @+1 {{must end in stablehlo.return}}
  %0 = "stablehlo.if"(%a) ({
    stablehlo.return %b : tensor<2xf32>
  }, {
    %1 = stablehlo.abs %c : tensor<?xf32>
  }) : (tensor<i1>) -> tensor<?xf32>
  return
}

// -----

func.func @if_must_have_one_block(%a: tensor<i1>, %b: tensor<2xf32>, %c: tensor<?xf32>) {
  // expected-error @+1 {{must have one block}}
  %0 = "stablehlo.if"(%a) ({
    stablehlo.return %b : tensor<2xf32>
  }, {}) : (tensor<i1>) -> tensor<?xf32>
  return
}

// -----

func.func @case(%a: tensor<i32>, %b: !stablehlo.token) {
  %0 = "stablehlo.case"(%a) ({
    stablehlo.return %b : !stablehlo.token
  }) : (tensor<i32>) -> !stablehlo.token
  return
}

// -----

func.func @case_c1(%a: tensor<i32>, %b: !stablehlo.token) {
  // expected-error @+1 {{case (C1)}}
  %0 = "stablehlo.case"(%a) : (tensor<i32>) -> !stablehlo.token
  return
}

// -----

func.func @case_c4(%a: tensor<i32>, %b: !stablehlo.token) {
  // expected-error @+1 {{case (C4)}}
  %0 = "stablehlo.case"(%a) ({
    stablehlo.return %b : !stablehlo.token
  }) : (tensor<i32>) -> tensor<i32>
  return
}

// -----

func.func @case_index_must_be(%a: tensor<i64>, %b: !stablehlo.token) {
  // expected-error @+1 {{index must be}}
  %0 = "stablehlo.case"(%a) ({
    stablehlo.return %b : !stablehlo.token
  }) : (tensor<i64>) -> !stablehlo.token
  return
}

// -----

func.func @while(%a: tensor<i1>) {
  %0 = "stablehlo.while"(%a) ({
  ^bb0(%x: tensor<i1>):
    stablehlo.return %x : tensor<i1>
  }, {
  ^bb0(%y: tensor<i1>):
    stablehlo.return %y : tensor<i1>
  }) : (tensor<i1>) -> tensor<i1>
  return
}

// -----

func.func @while_c1(%a: tensor<i1>) {
  // expected-error @+1 {{while (C1)}}
  %0 = "stablehlo.while"(%a) ({
  ^bb0(%x: tensor<i1>, %z: tensor<i1>):
    stablehlo.return %x : tensor<i1>
  }, {
  ^bb0(%y: tensor<i1>):
    stablehlo.return %y : tensor<i1>
  }) : (tensor<i1>) -> tensor<i1>
  return
}

// -----

func.func @while_c1(%a: tensor<i1>) {
  // expected-error @+1 {{while (C1)}}
  %0 = "stablehlo.while"(%a) ({
  ^bb0(%x: tensor<i1>):
    stablehlo.return
  }, {
  ^bb0(%y: tensor<i1>):
    stablehlo.return %y : tensor<i1>
  }) : (tensor<i1>) -> tensor<i1>
  return
}

// -----

func.func @while_c2(%a: tensor<i1>) {
  // expected-error @+1 {{while (C2)}}
  %0 = "stablehlo.while"(%a) ({
  ^bb0(%x: tensor<i1>):
    stablehlo.return %x : tensor<i1>
  }, {
  ^bb0(%y: tensor<i1>):
    stablehlo.return
  }) : (tensor<i1>) -> tensor<i1>
  return
}

// -----

func.func @while_c3(%a: tensor<i1>) {
  // expected-error @+1 {{while (C3)}}
  %0 = "stablehlo.while"(%a) ({
  ^bb0(%x: tensor<i1>):
    stablehlo.return %x : tensor<i1>
  }, {
  ^bb0(%y: tensor<i1>):
    stablehlo.return %y : tensor<i1>
  }) : (tensor<i1>) -> tensor<i8>
  return
}

// -----

func.func @optimization_barrier(%a: tensor<2xf32>) {
  %0 = "stablehlo.optimization_barrier"(%a) : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @optimization_barrier_c1(%a: tensor<2xf32>) {
  // expected-error @+1 {{optimization_barrier (C1)}}
  %0 = "stablehlo.optimization_barrier"(%a) : (tensor<2xf32>) -> tensor<?xf32>
  return
}

// -----

func.func @tuple(%a: tensor<f32>, %b: !stablehlo.token) {
  %0 = "stablehlo.tuple"(%a, %b) : (tensor<f32>, !stablehlo.token) -> tuple<tensor<f32>, !stablehlo.token>
  return
}

// -----

func.func @tuple_c1(%a: tensor<f32>, %b: !stablehlo.token) {
  // expected-error @+1 {{tuple (C1)}}
  %0 = "stablehlo.tuple"(%a, %b) : (tensor<f32>, !stablehlo.token) -> tuple<tensor<f64>, !stablehlo.token>
  return
}

// -----

func.func @get_tuple_element(%a: tuple<tensor<f32>, tuple<>>) {
  %0 = stablehlo.get_tuple_element %a[1] : (tuple<tensor<f32>, tuple<>>) -> tuple<>
  return
}

// -----

func.func @get_tuple_element_c1(%a: tuple<tensor<f32>, tuple<>>) {
  // expected-error @+1 {{get_tuple_element (C1)}}
  %0 = stablehlo.get_tuple_element %a[2] : (tuple<tensor<f32>, tuple<>>) -> tuple<>
  return
}

// -----

func.func @get_tuple_element_c2(%a: tuple<tensor<f32>, tuple<>>) {
  // expected-error @+1 {{get_tuple_element (C2)}}
  %0 = stablehlo.get_tuple_element %a[0] : (tuple<tensor<f32>, tuple<>>) -> tuple<>
  return
}
