"""What TensorRT's ONNX parser does with a model, known without loading it.

A refusal is reported only if every supported TensorRT has it, with the parser's default flags.
"""

from safe_plugins.onnx.parser.branches import skipped_nodes
from safe_plugins.onnx.parser.importers import IMPORTERS, STANDARD_IMPORTERS
from safe_plugins.onnx.parser.models import model_findings
from safe_plugins.onnx.parser.nodes import node_findings

__all__ = ["IMPORTERS", "STANDARD_IMPORTERS", "model_findings", "node_findings", "skipped_nodes"]
