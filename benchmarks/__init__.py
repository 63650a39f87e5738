"""Times the operators beside their peers. See docs/performance.md."""
