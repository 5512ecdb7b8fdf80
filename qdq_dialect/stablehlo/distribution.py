"""The distribution ops."""

from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    var_operand_def,
    var_result_def,
)

from qdq_dialect.attribute import Attr
from qdq_dialect.attributes import ArrayAttr, BoolAttr, IntAttr, StringAttr, UnitAttr
from qdq_dialect.dense import DenseAttr
from qdq_dialect.ir import Op


@irdl_op_definition
class AfterAllOp(Op):
    name = "stablehlo.after_all"
    sources = var_operand_def()
    result = result_def()


@irdl_op_definition
class CreateTokenOp(Op):
    name = "stablehlo.create_token"
    result = result_def()


@irdl_op_definition
class PartitionIdOp(Op):
    name = "stablehlo.partition_id"
    result = result_def()


@irdl_op_definition
class ReplicaIdOp(Op):
    name = "stablehlo.replica_id"
    result = result_def()


@irdl_op_definition
class AllGatherOp(Op):
    name = "stablehlo.all_gather"
    sources = var_operand_def()
    result = var_result_def()
    all_gather_dim = prop_def(IntAttr)
    replica_groups = prop_def(Attr)
    channel_handle = opt_prop_def(Attr)
    use_global_device_ids = opt_prop_def(UnitAttr)

    @property
    def has_effects(self) -> bool:
        return True


@irdl_op_definition
class AllReduceOp(Op):
    name = "stablehlo.all_reduce"
    sources = var_operand_def()
    result = var_result_def()
    computation = region_def()
    replica_groups = prop_def(Attr)
    channel_handle = opt_prop_def(Attr)
    use_global_device_ids = opt_prop_def(UnitAttr)

    @property
    def has_effects(self) -> bool:
        return True


@irdl_op_definition
class AllToAllOp(Op):
    name = "stablehlo.all_to_all"
    sources = var_operand_def()
    result = var_result_def()
    split_dimension = prop_def(IntAttr)
    concat_dimension = prop_def(IntAttr)
    split_count = prop_def(IntAttr)
    replica_groups = prop_def(Attr)
    channel_handle = opt_prop_def(Attr)

    @property
    def has_effects(self) -> bool:
        return True


@irdl_op_definition
class CollectiveBroadcastOp(Op):
    name = "stablehlo.collective_broadcast"
    operand = operand_def()
    result = result_def()
    replica_groups = prop_def(Attr)
    channel_handle = opt_prop_def(Attr)

    @property
    def has_effects(self) -> bool:
        return True


@irdl_op_definition
class CollectivePermuteOp(Op):
    name = "stablehlo.collective_permute"
    operand = operand_def()
    result = result_def()
    source_target_pairs = prop_def(DenseAttr)
    channel_handle = opt_prop_def(Attr)

    @property
    def has_effects(self) -> bool:
        return True


@irdl_op_definition
class CrossReplicaSumOp(Op):
    name = "stablehlo.cross-replica-sum"
    operand = operand_def()
    result = result_def()
    replica_groups = prop_def(Attr)

    @property
    def has_effects(self) -> bool:
        return True


@irdl_op_definition
class ReduceScatterOp(Op):
    name = "stablehlo.reduce_scatter"
    operand = operand_def()
    result = result_def()
    computation = region_def()
    scatter_dimension = prop_def(IntAttr)
    replica_groups = prop_def(Attr)
    channel_handle = opt_prop_def(Attr)
    use_global_device_ids = opt_prop_def(UnitAttr)

    @property
    def has_effects(self) -> bool:
        return True


@irdl_op_definition
class InfeedOp(Op):
    name = "stablehlo.infeed"
    token = operand_def()
    result = var_result_def()
    infeed_config = opt_prop_def(StringAttr)
    layout = opt_prop_def(ArrayAttr)

    @property
    def has_effects(self) -> bool:
        return True


@irdl_op_definition
class OutfeedOp(Op):
    name = "stablehlo.outfeed"
    sources = var_operand_def()
    token = operand_def()
    result = result_def()
    outfeed_config = opt_prop_def(StringAttr)

    @property
    def has_effects(self) -> bool:
        return True


@irdl_op_definition
class SendOp(Op):
    name = "stablehlo.send"
    sources = var_operand_def()
    token = operand_def()
    result = result_def()
    channel_handle = prop_def(Attr)
    is_host_transfer = opt_prop_def(BoolAttr)
    source_target_pairs = opt_prop_def(DenseAttr)

    @property
    def has_effects(self) -> bool:
        return True


@irdl_op_definition
class RecvOp(Op):
    name = "stablehlo.recv"
    token = operand_def()
    result = var_result_def()
    channel_handle = prop_def(Attr)
    is_host_transfer = opt_prop_def(BoolAttr)
    source_target_pairs = opt_prop_def(DenseAttr)

    @property
    def has_effects(self) -> bool:
        return True


@irdl_op_definition
class AsyncStartOp(Op):
    name = "stablehlo.async_start"
    sources = var_operand_def()
    result = result_def()
    body = region_def()

    @property
    def has_effects(self) -> bool:
        return True


@irdl_op_definition
class AsyncDoneOp(Op):
    name = "stablehlo.async_done"
    operand = operand_def()
    result = var_result_def()

    @property
    def has_effects(self) -> bool:
        return True
