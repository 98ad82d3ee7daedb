"""DuckDB, set up to keep to this machine, and its errors as ours."""

from __future__ import annotations

import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from tfrkit._errors import DataError, StorageError, UsageError, import_extra
from tfrkit._tables.layout import unused_name

if TYPE_CHECKING:
    import pyarrow as pa

_SETTINGS = {
    "autoinstall_known_extensions": False,
    "python_enable_replacements": False,
    "lock_configuration": True,
}


@contextmanager
def connected() -> Iterator[Any]:
    duckdb = import_extra("duckdb", "sql")
    # By default, what does not fit in memory would spill into the current folder.
    with (
        tempfile.TemporaryDirectory(prefix="tfrkit-") as spill,
        duckdb.connect(config={"temp_directory": spill, **_SETTINGS}) as connection,
    ):
        yield connection


@contextmanager
def translating(subject: str) -> Iterator[None]:
    """`subject` names the SQL that the user gave."""
    duckdb = import_extra("duckdb", "sql")
    try:
        yield
    except duckdb.OutOfMemoryException:
        raise MemoryError from None
    except duckdb.IOException as error:
        raise StorageError(f"{subject}: {error}") from None
    except duckdb.DataError as error:
        raise DataError(f"{subject}: {error}") from None
    except duckdb.Error as error:
        raise UsageError(f"{subject}: {error}") from None


def sql_names(schema: pa.Schema) -> list[str]:
    """The columns' names, changed where DuckDB, which ignores case, could not tell them apart."""
    taken = {_folded(name) for name in schema.names}
    seen, names = {""}, []
    for name in schema.names:
        folded = _folded(name)
        if folded in seen:
            taken.add(free := unused_name(folded, taken))
            renamed = name + free[len(folded) :]
            warnings.warn(f"in SQL, the feature {name!r} is called {renamed!r}.", stacklevel=2)
            name = renamed
        seen.add(folded)
        names.append(name)
    return names


def _folded(name: str) -> str:
    return name.encode().lower().decode()
