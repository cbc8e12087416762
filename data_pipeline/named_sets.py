"""Outside sets by name: from `KHUTWA_DATA`, the cache, or a pinned download."""

import hashlib
import http.client
import os
import tomllib
import urllib.request
from pathlib import Path

from khutwa.reasoning.errors import KhutwaError
from khutwa.reasoning.files import staged

SETS: dict[str, dict[str, str]] = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
SETS["armath"] = SETS["armath-1"]
ARMATH_TRAINING = ("armath-2", "armath-3", "armath-4")
GITHUB = "https://raw.githubusercontent.com"


def blob_id(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data)).hexdigest()


def locate(name: str) -> Path:
    """The file of a named set, downloaded first if it is not on this machine."""
    entry = SETS[name]
    if folder := os.environ.get("KHUTWA_DATA"):
        if not Path(folder).is_dir():
            raise KhutwaError(f"KHUTWA_DATA is {folder}, which is not a folder. Mend or unset it.")
        found = sorted(Path(folder).glob(entry["local"]))
        if len(found) > 1:
            raise KhutwaError(f"Both {found[0]} and {found[1]} could be {name}. Pass one's path.")
        if found:
            return found[0]
    remedy = (
        f"put the file at $KHUTWA_DATA/{entry['local'].replace('*.', '.').replace('/.', '/all.')}"
    )
    if "remote" not in entry:
        raise KhutwaError(f"{name} has no pinned download: {remedy}.")
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "khutwa")
    path = cache / entry["blob"] / Path(entry["remote"]).name
    if path.is_file() and blob_id(path.read_bytes()) == entry["blob"]:
        return path
    url = f"{os.environ.get('KHUTWA_MIRROR', GITHUB).rstrip('/')}/{entry['remote']}"
    try:
        with urllib.request.urlopen(url, timeout=30) as response:
            data = response.read()
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise KhutwaError(
            f"Cannot download {name} from {url} ({error}). Check your connection, or {remedy}."
        ) from error
    if blob_id(data) != entry["blob"]:
        raise KhutwaError(f"{url} does not have the expected hash. Try again, or {remedy}.")
    with staged(path) as draft:
        draft.write_bytes(data)
    return path
