"""Chooses a Fast DDS profile for large images. `ros2 launch` imports this outside the venv."""

import shutil
from collections.abc import Mapping
from pathlib import Path

VARIABLE = "FASTRTPS_DEFAULT_PROFILES_FILE"
_OWN_SETTINGS = VARIABLE, "FASTDDS_DEFAULT_PROFILES_FILE", "FASTDDS_BUILTIN_TRANSPORTS"
_OWN_FILES = "DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml"
_SHARED_MEMORY, _ROOM_BYTES = Path("/dev/shm"), 256 << 20
"""A container's usual 64 MB cannot hold the profile's segment."""


def large_image_profile(environment: Mapping[str, str], config: Path) -> dict[str, str]:
    """The variable to set, unless the user has set up the transport."""
    if any(map(environment.get, _OWN_SETTINGS)) or any(Path(name).exists() for name in _OWN_FILES):
        return {}
    if not _SHARED_MEMORY.is_dir() or shutil.disk_usage(_SHARED_MEMORY).free < _ROOM_BYTES:
        return {}
    # Humble only adds a loopback transport for this, so a profile's own would still reach out.
    suffix = "_localhost" if environment.get("ROS_LOCALHOST_ONLY") == "1" else ""
    return {VARIABLE: str(config / f"fastdds_large_images{suffix}.xml")}
