"""Programs in which one op combines all the elements of `%x`, and the initial value `%z`, with a body."""

FOLDS = ("reduce", "reduce_window", "scatter", "select_and_scatter")


def tensor(element: str, *shape: int) -> str:
    return f"tensor<{''.join(f'{size}x' for size in shape)}{element}>"


def quant(parameters: str, storage: str = "i8") -> str:
    return f"!quant.uniform<{storage}:f32, {parameters}>"


def region(op: str, element: str) -> str:
    scalar = tensor(element)
    return f"""{{
      ^bb0(%p: {scalar}, %q: {scalar}):
        %m = stablehlo.{op} %p, %q : {scalar}
        stablehlo.return %m : {scalar}
    }}"""


def fold(name: str, op: str, element: str, body_element: str, count: int) -> str:
    """`@main(%x, %z)` gives one element: `name` over `count` elements, with `op` on `body_element` as its body."""
    x, z, one = tensor(element, count), tensor(element), tensor(element, 1)
    body, result = region(op, body_element), tensor(body_element, 1)
    if name == "reduce":
        result = tensor(body_element)
        lines = f'%r = "stablehlo.reduce"(%x, %z) <{{dimensions = array<i64: 0>}}> ({body}) : ({x}, {z}) -> {result}'
    elif name == "reduce_window":
        lines = f"""%r = "stablehlo.reduce_window"(%x, %z) <{{window_dimensions = array<i64: {count}>}}> ({body})
          : ({x}, {z}) -> {result}"""
    elif name == "scatter":
        numbers = "inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1"
        lines = f"""%i = stablehlo.constant dense<0> : tensor<{count}x1xi32>
          %t = stablehlo.reshape %z : ({z}) -> {one}
          %r = "stablehlo.scatter"(%t, %i, %x) <{{scatter_dimension_numbers = #stablehlo.scatter<{numbers}>}}> ({body})
          : ({one}, tensor<{count}x1xi32>, {x}) -> {result}"""
    else:  # each window holds the only element of the operand, and padding
        padding = f"dense<{count - 1}> : tensor<1x2xi64>"
        lines = f"""%t = stablehlo.reshape %z : ({z}) -> {one}
          %r = "stablehlo.select_and_scatter"(%t, %x, %z)
          <{{window_dimensions = array<i64: {count}>, padding = {padding}}}> ({{
            ^bb0(%p: {z}, %q: {z}):
              %m = stablehlo.compare GE, %p, %q : ({z}, {z}) -> tensor<i1>
              stablehlo.return %m : tensor<i1>
          }}, {body}) : ({one}, {x}, {z}) -> {result}"""
    return f"func.func @main(%x: {x}, %z: {z}) -> {result} {{\n{lines}\nreturn %r : {result}\n}}"
