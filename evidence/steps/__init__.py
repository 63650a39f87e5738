"""One module for each step. Its docstring is the method that the report prints."""

# In the report's order.
NAMES = (
    "requirements",
    "audit",
    "allocations",
    "stack",
    "accuracy",
    "aarch64",
    "sanitizers",
    "mcdc",
    "mutation",
    "clang_tidy",
    "manual",
    "gpu",
)
