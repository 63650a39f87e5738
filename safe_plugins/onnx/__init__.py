"""Finds the plugin calls in an ONNX model, and checks or verifies them.

```
file -> reading -> graph --+-> recognition -> sites --+-> checking -> results -> verifying
                profile ---+-> propagation (shapes) --+
```
"""
