"""YAML to frozen, validated settings."""

from riskreport.config.load import Config, load_config
from riskreport.config.settings import Settings

__all__ = ["Config", "Settings", "load_config"]
