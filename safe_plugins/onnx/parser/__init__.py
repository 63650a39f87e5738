"""What TensorRT's ONNX parser does with a model, known without loading it."""

from safe_plugins.onnx.parser.findings import model_findings, node_findings
from safe_plugins.onnx.parser.importers import IMPORTERS, STANDARD_IMPORTERS

__all__ = ["IMPORTERS", "STANDARD_IMPORTERS", "model_findings", "node_findings"]
