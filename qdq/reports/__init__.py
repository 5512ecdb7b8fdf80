"""Where a quantized model loses accuracy, layer by layer."""

from qdq.reports.findings import Layer, Report
from qdq.reports.reporting import report

__all__ = ["Layer", "Report", "report"]
