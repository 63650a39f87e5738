"""Reads NVIDIA's PluginConfig dialect and our extensions to it. docs/specs.md is the reference."""
