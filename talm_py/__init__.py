"""Helm for Talos Linux. The command line is the public interface; every module is internal."""

__version__ = "0.1.0"
__all__ = ["__version__"]
