"""What TensorRT's ONNX parser does with a model, known without loading it.

A refusal is reported only if every supported TensorRT has it, with the parser's default flags.
"""

from safe_plugins.onnx.parser.branches import skipped_nodes as skipped_nodes
from safe_plugins.onnx.parser.importers import IMPORTERS as IMPORTERS
from safe_plugins.onnx.parser.models import model_findings as model_findings
from safe_plugins.onnx.parser.nodes import node_findings as node_findings
