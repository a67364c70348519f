"""The formats that results and plots are saved in, by a file's extension."""

from typing import Final

TABLES: Final = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".csv": "csv",
    ".parquet": "parquet",
}
PICTURES: Final = {".png": "png", ".svg": "svg", ".pdf": "pdf"}
