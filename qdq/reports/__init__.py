"""Where a quantized model loses accuracy, layer by layer."""

from qdq.reports.findings import Report
from qdq.reports.layer_report import LayerReport
from qdq.reports.reporting import report

Layer = LayerReport

__all__ = ["Layer", "LayerReport", "Report", "report"]
