"""Files, databases and object stores to typed tables."""

from riskreport.sources.engine import Engine, open_engine
from riskreport.sources.fields import Field, Kind, Request, Unit
from riskreport.sources.table import Frame, Input, Table

__all__ = ["Engine", "Field", "Frame", "Input", "Kind", "Request", "Table", "Unit", "open_engine"]
