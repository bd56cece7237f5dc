"""Says why a TCP connection was slow or stuck. Every Python module is private: see docs/architecture.md."""
