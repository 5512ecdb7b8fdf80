// RUN: qdq-opt %s -p qdq-fold --split-input-file --explain -o %t 2>&1 | filecheck %s --check-prefix=WHY
// RUN: filecheck %s < %t

!t = tensor<2x2xf32>

// CHECK-LABEL: @drop_no_op
// CHECK-NEXT:    %0 = stablehlo.transpose %arg0, dims = [1, 0]
// CHECK-NEXT:    return %arg0, %0
func.func @drop_no_op(%x: !t) -> (!t, !t) {
  // WHY: :[[# @LINE + 1]]:{{.*}}: drop-no-op
  %0 = stablehlo.transpose %x, dims = [0, 1] : (!t) -> !t
  // WHY: :[[# @LINE + 3]]:{{.*}}: left as it is
  // WHY: drop-no-op declined: it is no identity
  // WHY: join-transposes declined: the op before it is not of its kind
  %1 = stablehlo.transpose %x, dims = [1, 0] : (!t) -> !t
  return %0, %1 : !t, !t
}

// Adding 0.0 turns -0.0 into 0.0, and 1 / x is not x.
// CHECK-LABEL: @drop_neutral_operand
// CHECK:         %[[SUM:.*]] = stablehlo.add %arg0
// CHECK-NEXT:    %[[QUOTIENT:.*]] = stablehlo.divide
// CHECK-NEXT:    return %arg0, %[[SUM]], %[[QUOTIENT]]
func.func @drop_neutral_operand(%x: !t) -> (!t, !t, !t) {
  %one = stablehlo.constant dense<1.0> : !t
  %zero = stablehlo.constant dense<0.0> : !t
  // WHY: :[[# @LINE + 1]]:{{.*}}: drop-neutral-operand
  %0 = stablehlo.multiply %one, %x : !t
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: drop-neutral-operand declined: no operand is the neutral element
  %1 = stablehlo.add %x, %zero : !t
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: drop-neutral-operand declined: no operand is the neutral element
  %2 = stablehlo.divide %one, %x : !t
  return %0, %1, %2 : !t, !t, !t
}

// -----

// CHECK-LABEL: @a_stored_one_is_not_neutral
// CHECK:         stablehlo.multiply
!q = tensor<2x!quant.uniform<i8:f32, 0.5>>
func.func @a_stored_one_is_not_neutral(%x: !q) -> !q {
  %half = "stablehlo.constant"() <{value = dense<1> : tensor<2xi8>}> : () -> !q
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: drop-neutral-operand declined: it is quantized or complex
  %0 = stablehlo.multiply %x, %half : !q
  return %0 : !q
}

// CHECK-LABEL: @drop_round_trip
// CHECK-NEXT:    stablehlo.convert %arg0 : (tensor<2xi8>) -> tensor<2xi4>
// CHECK-NEXT:    %[[BACK:.*]] = stablehlo.convert
// CHECK-NEXT:    return %arg0, %[[BACK]]
func.func @drop_round_trip(%x: tensor<2xi8>) -> (tensor<2xi8>, tensor<2xi8>) {
  %wide = stablehlo.convert %x : (tensor<2xi8>) -> tensor<2xi32>
  // WHY: :[[# @LINE + 1]]:{{.*}}: drop-round-trip
  %0 = stablehlo.convert %wide : (tensor<2xi32>) -> tensor<2xi8>
  %narrow = stablehlo.convert %x : (tensor<2xi8>) -> tensor<2xi4>
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: drop-round-trip declined: the type in between is not a wider one of the same kind
  %1 = stablehlo.convert %narrow : (tensor<2xi4>) -> tensor<2xi8>
  return %0, %1 : tensor<2xi8>, tensor<2xi8>
}

// CHECK-LABEL: @join_reshapes
// CHECK-NEXT:    stablehlo.reshape %arg0 : (tensor<2x3xf32>) -> tensor<3x2xf32>
// CHECK-NEXT:    return
func.func @join_reshapes(%x: tensor<2x3xf32>) -> tensor<3x2xf32> {
  %0 = stablehlo.reshape %x : (tensor<2x3xf32>) -> tensor<6xf32>
  // WHY: :[[# @LINE + 1]]:{{.*}}: join-reshapes
  %1 = stablehlo.reshape %0 : (tensor<6xf32>) -> tensor<3x2xf32>
  return %1 : tensor<3x2xf32>
}

// CHECK-LABEL: @join_transposes
// CHECK-NEXT:    stablehlo.transpose %arg0, dims = [1, 2, 0]
// CHECK-NEXT:    return
func.func @join_transposes(%x: tensor<2x3x4xf32>) -> tensor<3x4x2xf32> {
  %0 = stablehlo.transpose %x, dims = [1, 0, 2] : (tensor<2x3x4xf32>) -> tensor<3x2x4xf32>
  // WHY: :[[# @LINE + 1]]:{{.*}}: join-transposes
  %1 = stablehlo.transpose %0, dims = [0, 2, 1] : (tensor<3x2x4xf32>) -> tensor<3x4x2xf32>
  return %1 : tensor<3x4x2xf32>
}

// CHECK-LABEL: @join_broadcasts
// CHECK-NEXT:    stablehlo.broadcast_in_dim %arg0, dims = [2] : (tensor<2xf32>) -> tensor<3x4x2xf32>
// CHECK-NEXT:    return
func.func @join_broadcasts(%x: tensor<2xf32>) -> tensor<3x4x2xf32> {
  %0 = stablehlo.broadcast_in_dim %x, dims = [1] : (tensor<2xf32>) -> tensor<3x2xf32>
  // WHY: :[[# @LINE + 1]]:{{.*}}: join-broadcasts
  %1 = stablehlo.broadcast_in_dim %0, dims = [0, 2] : (tensor<3x2xf32>) -> tensor<3x4x2xf32>
  return %1 : tensor<3x4x2xf32>
}

// CHECK-LABEL: @broadcasts_with_hints_stay
// CHECK-COUNT-2: stablehlo.dynamic_broadcast_in_dim
func.func @broadcasts_with_hints_stay(%x: tensor<?xf32>, %a: tensor<1xi32>, %b: tensor<2xi32>) -> tensor<?x?xf32> {
  %0 = stablehlo.dynamic_broadcast_in_dim %x, %a, dims = [0] {known_nonexpanding_dimensions = array<i64: 0>}
    : (tensor<?xf32>, tensor<1xi32>) -> tensor<?xf32>
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: join-broadcasts declined: the hints of which dimensions expand would be lost
  %1 = stablehlo.dynamic_broadcast_in_dim %0, %b, dims = [1] : (tensor<?xf32>, tensor<2xi32>) -> tensor<?x?xf32>
  return %1 : tensor<?x?xf32>
}

// -----

// CHECK-LABEL: @broadcasts_that_change_a_scale_stay
// CHECK-COUNT-2: stablehlo.dynamic_broadcast_in_dim
!x = tensor<2x!quant.uniform<i8:f32, 0.5>>
!y = tensor<?x!quant.uniform<i8:f32, 4.0>>
!z = tensor<?x?x!quant.uniform<i8:f32, 0.5>>
func.func @broadcasts_that_change_a_scale_stay(%x: !x, %a: tensor<1xi32>, %b: tensor<2xi32>) -> !z {
  %0 = stablehlo.dynamic_broadcast_in_dim %x, %a, dims = [0] : (!x, tensor<1xi32>) -> !y
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: join-broadcasts declined: the quantization changes on the way
  %1 = stablehlo.dynamic_broadcast_in_dim %0, %b, dims = [1] : (!y, tensor<2xi32>) -> !z
  return %1 : !z
}

// -----

!t = tensor<2xf32>

// CHECK-LABEL: @take_from_concatenation
// CHECK:         return %arg1, %1, %2
func.func @take_from_concatenation(%a: !t, %b: !t) -> (!t, !t, !t) {
  %whole = stablehlo.concatenate %a, %b, dim = 0 : (!t, !t) -> tensor<4xf32>
  // WHY: :[[# @LINE + 1]]:{{.*}}: take-from-concatenation
  %0 = stablehlo.slice %whole [2:4] : (tensor<4xf32>) -> !t
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: take-from-concatenation declined: it is not one whole part
  %1 = stablehlo.slice %whole [1:3] : (tensor<4xf32>) -> !t
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: take-from-concatenation declined: it is not a contiguous slice of a static concatenation
  %2 = stablehlo.slice %whole [0:4:2] : (tensor<4xf32>) -> !t
  return %0, %1, %2 : !t, !t, !t
}

// CHECK-LABEL: @take_from_tuple
// CHECK-NEXT:    %0 = stablehlo.get_tuple_element %arg2[0]
// CHECK-NEXT:    return %arg1, %0
func.func @take_from_tuple(%a: !t, %b: !t, %given: tuple<!t>) -> (!t, !t) {
  %pair = stablehlo.tuple %a, %b : tuple<!t, !t>
  // WHY: :[[# @LINE + 1]]:{{.*}}: take-from-tuple
  %0 = stablehlo.get_tuple_element %pair[1] : (tuple<!t, !t>) -> !t
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: take-from-tuple declined: no tuple op gives the element in this type
  %1 = stablehlo.get_tuple_element %given[0] : (tuple<!t>) -> !t
  return %0, %1 : !t, !t
}

// CHECK-LABEL: @take_known_choice
// CHECK:         return %arg1, %{{[0-9]+}}, %{{[0-9]+}}
func.func @take_known_choice(%a: !t, %b: !t, %any: tensor<?xf32>, %p: tensor<i1>) -> (!t, !t, !t) {
  %false = stablehlo.constant dense<false> : tensor<i1>
  // WHY: :[[# @LINE + 1]]:{{.*}}: take-known-choice
  %0 = stablehlo.select %false, %a, %b : tensor<i1>, !t
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: take-known-choice declined: the condition is not a constant
  %1 = stablehlo.select %p, %a, %b : tensor<i1>, !t
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: take-known-choice declined: the chosen operand has another type
  %2 = stablehlo.select %false, %a, %any : (tensor<i1>, !t, tensor<?xf32>) -> !t
  return %0, %1, %2 : !t, !t, !t
}

// CHECK-LABEL: @take_known_branch
// CHECK-NEXT:    %0 = stablehlo.negate %arg0
// CHECK-NEXT:    return %0
func.func @take_known_branch(%x: !t) -> !t {
  %false = stablehlo.constant dense<false> : tensor<i1>
  // WHY: :[[# @LINE + 1]]:{{.*}}: take-known-branch
  %0 = "stablehlo.if"(%false) ({
    stablehlo.return %x : !t
  }, {
    %1 = stablehlo.negate %x : !t
    stablehlo.return %1 : !t
  }) : (tensor<i1>) -> !t
  return %0 : !t
}

// CHECK-LABEL: @a_branch_of_another_type_stays
// CHECK:         stablehlo.if
func.func @a_branch_of_another_type_stays(%x: !t, %any: tensor<?xf32>) -> tensor<?xf32> {
  %true = stablehlo.constant dense<true> : tensor<i1>
  // WHY: :[[# @LINE + 2]]:{{.*}}: left as it is
  // WHY: take-known-branch declined: the branch returns other types
  %0 = "stablehlo.if"(%true) ({
    stablehlo.return %x : !t
  }, {
    stablehlo.return %any : tensor<?xf32>
  }) : (tensor<i1>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}
